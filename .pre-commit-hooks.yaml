- id: rag-quality-prompts
  name: prompt contracts
  description: Each prompt in rag-quality.toml has its must_contain markers, and none of its must_not_contain.
  entry: rag-quality check --prompts-only
  language: python
  pass_filenames: false
  always_run: true
