format: jb-book
root: book/index
chapters:
  - file: notebooks/study
