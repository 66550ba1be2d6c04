- id: catdesign-lint
  name: catdesign lint
  description: Check catlass design documents against catlass's limits and known hazards.
  entry: catdesign lint
  language: python
  files: (?i)(^|/)[^/]*(design|设计)[^/]*\.(md|markdown)$
  require_serial: true
