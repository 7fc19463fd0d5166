# Set DATABASE_URL and RAG_QUALITY_WEBHOOK_URL as masked variables, and RAG_QUALITY_REPOSITORY to this project's git URL.
# Add a daily schedule, and a weekly one with WEEKLY=true.

# If you have stages of your own, add `verify` after them. GitLab would start no pipeline for a lone job in `.post`.
stages: [build, test, deploy, verify]

.rag-quality:
  image: python:3.12
  variables:
    GIT_DEPTH: 0
  before_script:
    - pip install --quiet "git+$RAG_QUALITY_REPOSITORY"
  artifacts:
    when: always
    paths: [gate.html]
    reports:
      junit: gate.xml

merge-request:
  extends: .rag-quality
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - base=$(mktemp -d)
    - git worktree add --detach "$base" "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - (cd "$base" && ./run-test-questions) > base.jsonl
    - ./run-test-questions > head.jsonl
    - rag-quality check head.jsonl --baseline base.jsonl -o gate.xml -o gate.html

after-deploy:
  extends: .rag-quality
  stage: verify
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $WEEKLY != "true"
  script:
    - rag-quality check -o gate.xml -o gate.html
  allow_failure:
    exit_codes: 3

weekly:
  extends: .rag-quality
  rules:
    - if: $WEEKLY == "true"
  script:
    - rag-quality report --week last -o weekly.html --notify
  artifacts:
    paths: [weekly.html]
    reports: null
