site_name: carom
site_description: Exact, fast collision detection for Python
site_dir: build/site
strict: true
use_directory_urls: false
exclude_docs: "*.py"
hooks: [docs/site_hooks.py]
validation:
  anchors: warn
  omitted_files: warn
not_in_nav: source/

theme:
  name: readthedocs
  highlightjs: false

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            inherited_members: true
            show_if_no_docstring: true
            filters: ["!^_"]

nav:
  - index.md
  - Guides: [particles.md, rigid.md, planning.md, cloth.md, learning.md, clashes.md]
  - Topics:
      - boxes.md
      - meshes.md
      - distance.md
      - ground.md
      - scenes.md
      - points.md
      - contacts.md
      - continuous.md
      - methods.md
      - files.md
      - command.md
      - gpu.md
      - clusters.md
      - trimesh.md
  - Reference: [api.md, guarantees.md, benchmarks.md, architecture.md]
