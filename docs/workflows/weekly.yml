# Writes last week's report each Monday, and posts its findings.
name: Weekly report
on:
  schedule:
    - cron: "17 5 * * 1"
permissions:
  contents: read
jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: your-org/rag-quality@main
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
          RAG_QUALITY_WEBHOOK_URL: ${{ secrets.RAG_QUALITY_WEBHOOK_URL }}
        with:
          command: report
          arguments: --week last -o weekly.html --notify
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: weekly
          path: weekly.html
