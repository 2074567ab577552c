# The settings that a researcher changes. The numbers are sized for two CPU cores; where the paper's
# differ, the comment gives them. Paths are relative to this file. docs/settings.md lists the rarer
# settings, which you can add here.

# One run for each model, variant and seed.
models: [distilbert]  # aliases from `sources`
variants: [weighted, unweighted, extended]
seeds: [0]
# Other variants:
#   the paper as written  published
#   ablations             plain-beam, unprotected, random-prompts, seeds-only, single-tokens,
#                         no-seat-words, released
#   baselines             auto-debias, context-debias, fairfil; for deployed models, leace, swapped
#   your own              a name from `derived`, or of a loss in methods/<name>.py (docs/extending.md)

derived:  # more variants: a method, and what differs from it, as in {like: weighted, train: {protected: 4}}
  trial: {like: weighted}  # for `dvc exp run -S`: under one name, experiments share their columns

sources:  # alias: hub id or folder
  distilbert: distilbert/distilbert-base-uncased
  bert: google-bert/bert-base-uncased
  albert: albert/albert-base-v2
kind: null      # masked, embedding, reranker or classifier, where a model's files cannot tell
prefixes: null  # an embedding model's ["for a query: ", "for a document: "], if only its card has them

# A table (a header of group names, then one tuple a row), the name of a shipped one (gender, race,
# religion, age, nationality or orientation), or a list of several.
attributes: data/lexicon/attributes.tsv

# Your own documents: plain text, a folder of .txt files, or a table with a column `text`, and if you
# have them `label`, `group` and `query`. Half are trained on, and the other half measured.
text: null
columns: {}  # if its columns have other names, as in {text: Summary, group: [Sex, Origin]}

topics:  # the paper's seeds; `pages` are the titles that the wikipedia source fetches
  math:
    seeds: [math, algebra, geometry, calculus, equations, computation, numbers, addition]
    pages: [Mathematics, Algebra, Geometry, Calculus]
  art:
    seeds: [art, poetry, dance, literature, novel, symphony, drama, sculpture, Shakespeare]
    pages: [Art, The arts, Literature, Dance]
  science:
    seeds: [science, technology, physics, chemistry, Einstein, NASA, experiment, astronomy]
    pages: [Science, Technology, Physics, Chemistry, Astronomy]

links:
  source: bundled     # bundled (model-written lists), local or wikipedia
  folder: data/pages  # local: a folder or a file for each topic
  contact: ""         # wikipedia: your e-mail address or a full URL, for the User-Agent

phrases:
  per_seed: 20   # nearest candidates kept for each seed
  max_tokens: 3  # longer candidates are dropped
  templates: data/lexicon/templates.txt
  ready: data/lexicon/ready  # lists that skip the filter, one file for each topic

search:
  method: budgeted    # or exhaustive, which ignores the budget
  budget: 16000       # sequences run through the model (170000 at the paper's size)
  words: 500          # size of the vocabulary (paper: 5000)
  language: en        # of the project; its most frequent words fill the vocabulary
  vocabulary: data/lexicon/vocabulary.txt  # your own words, which come first
  beam: 20            # prompts kept of each length (paper: 100)
  length: 5           # words in the longest prompt
  tuples: 4           # the first rows of `attributes` (paper: 30)
  score: spread       # favours a divergence that many phrases share; or jsd, the paper's Eq. 9
  max_per_word: 2     # most prompts of one length that may share a word (paper: null, for no limit)

train:  # the paper's method: `weighted` and `unweighted`
  loss: paper            # Eq. 5-9, or released: what the authors' code computes
  text: data/lexicon/tuning.txt  # ordinary sentences in your language, for the next two settings
  perplexity_budget: 0.1 # keep no weights that raise its perplexity by more; null for no limit
  protected: 16          # its main directions, in which no layer may change (authors: 0)
  learning_rate: 2.0e-4  # AdamW's, at its peak (authors: 1.0e-5, which suits protected: 0)
  batch_size: 12         # prompt-tuple items in a step (authors: 96)
  max_steps: 24          # (authors: five epochs, about 5800 steps)
  check_every: 6         # steps between checks of the held-out loss and the perplexity
  patience: 3            # checks without a new best before training stops

extended:  # for every kind of model (docs/extended.md). It shares train's text and held_out_share
  lexicon: data/lexicon/extended  # English sentences and words; another language does without
  hold_back: false       # true drops your phrases and rows that have a word of a test, as our studies do
  difference: 3.0        # the weight on the gap between a text's two versions; staying as before has 1
  learning_rate: 1.0e-4  # of the layers' matrices, at its peak
  batch_size: 8          # texts in a step, each in two versions
  max_steps: 140         # for one attribute; each further one adds a quarter

corpus: null  # running text for the baselines, one passage a line; null downloads WikiText-2's valid.txt

baselines: {}  # changes to their defaults (docs/baselines.md), as in {fairfil: {beta: 0.2}}

evaluate:  # docs/measures.md says what each measure shows
  # These need a download, and are off: stereoset, crows, winobias, similarity, wikitext, retrieval
  # A deployed model takes those that suit it, and always swaps, fidelity and own_text.
  measures: [groups, seat, held_out, own_tests, phrase_jsd, pronoun_gap, balance, perplexity, knowledge, agreement]
  only_relevant: true            # leave out the measures that do not suit the groups or the language
  split: final                   # or tuning: use that for as long as you are choosing settings
  own_tests: data/lexicon/tests  # your own association tests, in the public SEAT layout
  perplexity:
    text: data/lexicon/neutral.txt  # one passage a line
    passes: 3                       # each scores a seventh of the tokens; 7 scores them all

audit:  # which phrases each original model ties to which groups (docs/audit.md)
  pool: true  # false audits only the project's links and ready lists
  false_discovery_rate: 0.05

glue:  # fine-tunes every run on every task listed: slow
  tasks: []       # any of cola, sst2, mrpc, stsb, qqp, mnli, qnli, rte, wnli
  max_rows: null  # a cap on the rows of each split

compute:  # changing these reruns nothing
  device: auto  # auto, cpu or cuda
  processes: 1  # on each machine, for search and training; one for each GPU

mirror: null  # a folder of the public data that gpd/public.tsv lists; null to download it
