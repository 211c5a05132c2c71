version: 1
install: [../config/install.yaml]
samples: [../config/sample.yaml]
build: [mvn, --quiet, --batch-mode, --file, ../pom.xml, compile, dependency:copy-dependencies]
command: [java, -XX:TieredStopAtLevel=1, -cp, "../target/classes:../target/dependency/*", com.example.journal.Sound]
startTimeout: 1m
# This example is about updates. ../../database handles the rest of a resource's life.
only: [install, updates, restarts, neighbours]
