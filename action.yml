name: rag-quality
description: Installs rag-quality and runs its gate, or any other of its commands.

inputs:
  command:
    description: The command to run.
    default: check
  arguments:
    description: Its arguments, quoted as for a shell. Nothing in them is expanded or run.
    default: ""
  working-directory:
    description: The folder that holds rag-quality.toml.
    default: "."

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/rag-quality"
        "$RUNNER_TEMP/rag-quality/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        "$RUNNER_TEMP/rag-quality/bin/python" -c '
        import os, shlex, sys
        arguments = shlex.split(os.environ["ARGUMENTS"])
        os.execv(sys.executable, [sys.executable, "-P", "-m", "rag_quality", os.environ["COMMAND"], *arguments])'
