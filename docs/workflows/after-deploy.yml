# Checks live traffic after each deploy, and then daily while the evidence comes in.
name: Live gate
on:
  workflow_run:
    workflows: [Deploy]
    types: [completed]
  schedule:
    - cron: "17 6 * * *"
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: your-org/rag-quality@main
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        with:
          arguments: --allow-inconclusive -o gate.xml -o gate.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: gate.*
