site_name: foldwise
site_dir: dist/manual
theme: {name: readthedocs, highlightjs: false}
use_directory_urls: false
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: {show_root_heading: true, show_root_full_path: false, show_source: false, members_order: source}
nav:
  - index.md
  - tutorial.md
  - python.md
  - Your data: [data.md, checks.md, databases.md, related.md, forecasting.md, text.md, amounts.md]
  - Training: [search.md, large.md, toolbox.md, cluster.md]
  - Judging a model: [report.md, decisions.md, tracking.md, compare.md, methods.md]
  - Using a model: [shipping.md, serving.md, export.md, lifecycle.md]
  - Reference: [params.md, api.md, booster.md, benchmarks.md, architecture.md]
