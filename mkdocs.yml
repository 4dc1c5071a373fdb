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

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - How-to guides:
      - monitoring.md
      - guide.md
      - fleets.md
  - Explanations:
      - pages.md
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
