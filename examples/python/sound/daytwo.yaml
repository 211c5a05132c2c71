version: 1
install: [../config/install.yaml]
samples: [../config/sample.yaml]
build: [sh, -c, "python3 -m venv ../.venv && ../.venv/bin/pip install --quiet --requirement ../requirements.txt"]
command: [env, PYTHONPATH=.., ../.venv/bin/kopf, run, --standalone, --all-namespaces, ../sound.py]
startTimeout: 1m
# This example is about updates. ../../database handles the rest of a resource's life.
only: [install, updates, restarts, neighbours]
