# What a profile runs if it lists no chapters and has no base: the thesis's.
[semantic, difficulty, size, similarity, tsne, summary, browser, playground]
