from rag_quality.cli.main import main

main()
