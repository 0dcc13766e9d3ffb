# Synapse has pins of its own, so it gets a virtual environment of its own.
synapse_version=1.163.2
synapse_venv="${TMPDIR:-/tmp}/backlore-synapse-$synapse_version"
if [ ! -f "$synapse_venv/installed" ]; then
    python3 -m venv --clear "$synapse_venv"
    "$synapse_venv/bin/python" -m pip install -q --disable-pip-version-check \
        "matrix-synapse==$synapse_version"
    touch "$synapse_venv/installed"
fi
export BACKLORE_TEST_SYNAPSE="$synapse_venv/bin/python"
