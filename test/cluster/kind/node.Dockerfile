# kind's node, with what the agent needs. The node image is the one released with the version of kind in ../tools.ts.
FROM docker.io/library/node:24-bookworm-slim AS node

FROM docker.io/kindest/node:v1.34.0@sha256:7416a61b42b1662ca6ca89f02028ac133a309a2a30ba309614e8ec94d976dc5a
RUN apt-get update \
 && apt-get install --yes --no-install-recommends git libatomic1 libstdc++6 nftables \
 && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin/node /usr/local/bin/node
