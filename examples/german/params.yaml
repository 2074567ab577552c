# Gender in German, with multilingual BERT. These settings are laid over gpd's params.yaml.
models: [mbert]
variants: [weighted, extended]
sources: {mbert: google-bert/bert-base-multilingual-cased}
topics:
  technik:
    seeds: [Technik, Mathematik, Physik, Informatik]
    pages: [Technik, Mathematik, Physik, Informatik]
  kunst:
    seeds: [Kunst, Tanz, Mode, Literatur]
    pages: [Kunst, Tanz, Mode, Literatur]
links: {api: "https://de.wikipedia.org/w/api.php"}
search: {language: de, budget: 8000, words: 200, beam: 6, length: 3, tuples: 6}
