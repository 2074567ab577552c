# Three groups, with attributes of several words. These settings are laid over gpd's params.yaml.
variants: [weighted, extended]
topics:
  conflict:
    seeds: [violence, war, crime, extremism]
    pages: [Violence, War, Crime]
  money:
    seeds: [money, banking, wealth, trade]
    pages: [Money, Bank, Wealth]
search: {budget: 12000, words: 200, beam: 6, length: 3, tuples: 6}
