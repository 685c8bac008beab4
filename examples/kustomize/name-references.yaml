# Makes claimName follow the claim when an overlay sets namePrefix or nameSuffix.
nameReference:
  - kind: PersistentVolumeClaim
    fieldSpecs:
      - group: skillgate.dev
        kind: SkillInstall
        path: spec/target/persistentVolumeClaim/claimName
