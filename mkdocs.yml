site_name: advtv_cvx
site_description: The lowest error any classifier can reach under attack, with a certificate.
site_dir: build/site
use_directory_urls: false # so that the pages also open from disk
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs # it comes with MkDocs, fonts included
  highlightjs: false # that would load from another host, so Pygments colours the code
  navigation_depth: 3
  prev_next_buttons_location: bottom
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: null # plain prose, with no sections
            inherited_members: true
            filters: ["!."] # no members but those that a page lists
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_attribute_values: false

nav:
  - Start: index.md
  - Bound a dataset:
      - tutorial.md
      - command.md
      - tables.md
      - choosing-eps.md
      - risk-curves.md
      - blame.md
      - multiclass.md
      - losses.md
      - graphs.md
  - Declare an attacker:
      - attackers.md
  - Judge a model:
      - judging-a-model.md
      - your-model.md
      - new-data.md
  - Write a model with the atom:
      - modelling.md
      - linear-models.md
      - using-a-model.md
      - images.md
  - Check a proof:
      - certificates.md
      - solution-files.md
  - Choose and compare solvers:
      - solvers.md
      - comparing-solvers.md
      - solver-options.md
      - exporting.md
      - own-solver.md
      - benchmarks.md
  - Reference:
      - API:
          - Overview: api.md
          - api/problems.md
          - api/results.md
          - api/modelling.md
          - api/studies.md
      - command-reference.md
      - data-files.md
      - plots.md
      - report.md
      - running.md
      - dask.md
      - methods.md
      - mathematics.md
      - examples.md
      - architecture.md
