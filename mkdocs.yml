# `make docs` builds the manual as a site. .ci/site_pages.py adds the pages that are generated.
site_name: impanel
strict: true
site_dir: .venv/site
use_directory_urls: false
theme: { name: readthedocs, highlightjs: false }
hooks: [.ci/site_pages.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            filters: ["!^_", "!^(prepare|train|shareable|without_background|abilities)$"]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Tasks:
      - files.md
      - estimates.md
      - decisions.md
      - review.md
      - text.md
      - scorecard.md
      - model-file.md
      - deployment.md
      - next-month.md
      - related.md
      - methods.md
      - selection.md
      - compare.md
  - Reference:
      - quick-reference.md
      - reference.md
      - benchmarks.md
      - CHANGELOG.md
  - For contributors:
      - architecture.md
