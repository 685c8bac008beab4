-- Argo CD's health check for a SkillInstall, which it gets as `obj`. It needs none of Lua's standard libraries.

local status = obj.status or {}

-- Conditions that describe an earlier spec count for nothing.
local conditions = {}
if status.observedGeneration == obj.metadata.generation then
  for _, condition in ipairs(status.conditions or {}) do
    conditions[condition.type] = condition
  end
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

local ready = conditions.Ready
local message = "Waiting for Skillgate to act on this spec"
if ready ~= nil then
  message = ready.reason .. ": " .. ready.message
end

local health = "Progressing"
if obj.metadata.deletionTimestamp ~= nil then
  if ready == nil or ready.status ~= "False" then
    message = "Being deleted"
  elseif holds("Stalled") then
    health = "Degraded"
  end
elseif ready ~= nil then
  -- Only a first draft has the reason ApprovalPending: a later one leaves the install Ready.
  if obj.spec.suspend or ready.reason == "ApprovalPending" then
    health = "Suspended"
  elseif holds("Stalled") then
    health = "Degraded"
  elseif holds("Ready") then
    health = "Healthy"
  end
end

return { status = health, message = message }
