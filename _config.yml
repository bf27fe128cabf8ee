title: When is visual attention useful?
author: the vizattn contributors
copyright: ""
only_build_toc_files: true
exclude_patterns: [".venv*", .git, .github, .ci, ".*_cache", runs, results, dist, docs, tests, vizattn_core]

# papermill executes the notebooks; the extension below swaps its outputs in.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [attrs_block, colon_fence, dollarmath, substitution]

bibtex_bibfiles: [book/references.bib]

latex:
  use_jupyterbook_latex: false

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - vizattn_core.cli.autorun
    - vizattn_core.report.sphinx
  recursive_update: true
  config:
    vizattn_passages: vizattn_chapters.pages:passages # the computed parts of our own pages
    vizattn_terms: # how to find the glossary's terms that are not simply their own names
      points of accuracy:
        pattern: '(?:(?<=\d\s)|(?<=\bin\s))points|points\sof\saccuracy'
      d′:
        pattern: "d[′']"
      semantic set:
        pattern: 'semantic(?:\ssets?)?'
      item:
        pattern: '(?<!kitchen\s)(?<!wearable\s)items?' # those two are names of sets
      gain factor:
        pattern: gains?
        pages: [notebooks/boosted, notebooks/own_study, book/api]
    html_show_copyright: false
    html_show_search_summary: false # it fetches pages, which a book opened from disk may not do
    html_context:
      default_mode: auto # or the theme logs an error on every page
    html_theme_options:
      navbar_persistent: [] # or the search bar is doubled, and phones get no sidebar
      use_fullscreen_button: false
    bibtex_cite_id: "cite-{bibliography_count}-{key}" # links that outlast a new entry
    bibtex_default_style: vizattn
    bibtex_reference_style: vizattn
    autodoc_typehints: none
    autodoc_preserve_defaults: true # or a default that is a path would show this machine's
    default_role: literal # as docstrings mark their names
    autodoc_member_order: bysource
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    # Show a widget's HTML form, since its live form needs a kernel and a CDN.
    nb_ipywidgets_js: {}
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
