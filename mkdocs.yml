site_name: kuhn_jax
site_description: Solve imperfect-information games by the thousand, and differentiate through them.
site_dir: build/site
use_directory_urls: false  # so that the built pages also open as files
hooks: [scripts/manual/hooks.py]
watch: [kuhn_jax, CHANGELOG.md, CONTRIBUTING.md]

nav:
  - Home: index.md
  - Start here:
      - For students: student.md
      - For poker players: player.md
      - For researchers: researcher.md
      - On a cluster: cluster.md
  - Guide:
      - games.md
      - poker.md
      - ranges.md
      - sizes.md
      - locks.md
      - solvers.md
      - derivatives.md
      - explorer.md
      - viewer.md
      - skill-and-luck.md
      - sweeps.md
      - formats.md
      - performance.md
  - Reference:
      - Conventions: reference/index.md
      - reference/commands.md
      - reference/games.md
      - reference/solving.md
      - reference/solvers.md
      - reference/policies.md
      - reference/derivatives.md
      - reference/analysis.md
      - reference/sweeps.md
      - reference/plots.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - architecture.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# The site loads nothing from other hosts. So it has no web fonts, and no `offline` plugin, whose
# search needs a script from one.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: teal, accent: teal}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal, accent: teal}
extra:
  generator: false
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [scripts/manual/examples.py]
            docstring_options: {returns_multiple_items: false}
            docstring_section_style: list
            filters: ["!^_", "!^tree_"]
            members_order: source
            separate_signature: true
            line_length: 80
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
