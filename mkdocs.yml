site_name: river-sonar
site_description: A streaming anomaly detector that you can connect to a pager
site_dir: build/site

theme:
  name: material
  font: false # Material would load its fonts from Google
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Methods by which the package's own parts call each other.
            filters:
              - "!^_"
              - "!^(locked|open_batch|check_rows|judge_rows|with_network|with_tuning)$"
              - "!^(abandon|is_example|start_as_peer)$"
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
  - How-to guides:
      - monitoring.md
      - backtest.md
      - config.md
      - answering.md
      - live-page.md
      - report.md
      - tuning.md
      - limits.md
      - planned-work.md
      - guide.md
      - filters.md
      - fleets.md
      - spark.md
      - evaluation.md
  - Explanations:
      - pages.md
      - alarms.md
      - method.md
      - quality.md
      - speed.md
      - paper.md
  - Reference:
      - command-line.md
      - files.md
      - watch.md
      - servers.md
      - incidents.md
      - saved-state.md
      - reference.md
