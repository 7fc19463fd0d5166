# Runs the agent's test questions on the base branch and on the pull request, and compares the two.
name: Prompt gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Run the test questions on both
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" "origin/$GITHUB_BASE_REF"
          (cd "$RUNNER_TEMP/base" && ./run-test-questions) > base.jsonl
          ./run-test-questions > head.jsonl
      - uses: your-org/rag-quality@main
        with:
          arguments: head.jsonl --baseline base.jsonl -o gate.xml -o gate.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: gate.*
