format: jb-book
root: book/index
parts: # ★ marks the short path
  - caption: The thesis
    chapters:
      - {file: book/method, title: Method ★}
      - file: book/background
      - file: notebooks/scratch
      - file: notebooks/semantic
      - file: notebooks/difficulty
      - file: notebooks/size
      - file: notebooks/similarity
      - file: notebooks/tsne
      - {file: notebooks/summary, title: Three effects ★}
      - file: notebooks/vgg16
      - file: notebooks/browser
      - file: notebooks/playground
  - caption: Three ways in which attention helps
    chapters:
      - {file: notebooks/controls, title: Which answers are possible ★}
      - {file: notebooks/competition, title: Where to look ★}
      - {file: notebooks/capacity, title: What to send ★}
  - caption: People
    chapters:
      - {file: notebooks/gaze, title: Where people look ★}
      - file: notebooks/people
  - caption: Boosted Attention
    chapters:
      - file: notebooks/caption_maps
      - file: notebooks/boosted
  - caption: Your own study
    chapters:
      - file: notebooks/own_study
      - file: book/paper
  - caption: Appendices
    chapters:
      - file: notebooks/slopes
      - file: notebooks/intensity
      - file: notebooks/joint
      - file: notebooks/hierarchy
      - file: notebooks/factors
      - file: notebooks/generalisation
      - file: notebooks/depth
  - caption: Manual
    chapters:
      - file: book/commands
      - file: book/settings
      - file: book/inputs
      - file: book/results
      - file: book/api
      - file: book/glossary
      - file: book/references
