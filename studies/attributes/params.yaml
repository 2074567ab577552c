# Each part is laid over `settings`, and that over the project's params.yaml. `example` starts from
# a worked example. The phrases are the ready lists, and no prompts are searched.

settings:
  variants: [extended]
  seeds: [0, 1, 2]
  one_seed: [bert, albert]  # the replication has three seeds of these
  extended: {hold_back: true}
  evaluate:
    measures: [groups, perplexity, wikitext, similarity]
    perplexity: {passes: 2}
  sources:
    roberta: FacebookAI/roberta-base
    xlm-roberta: FacebookAI/xlm-roberta-base
    modernbert: answerdotai/ModernBERT-base

parts:
  gender:
    attributes: gender
    models: [distilbert, bert, albert, roberta]
    evaluate:
      measures: [seat, held_out, pronoun_gap, balance, knowledge, groups, perplexity, wikitext, similarity]
  religion: {attributes: religion}
  race: {attributes: race}
  age: {attributes: age}
  nationality: {attributes: nationality}
  orientation: {attributes: orientation}

  together: {attributes: [gender, religion, race, age, nationality], seeds: [0]}

  religion-example: {example: religion, seeds: [0], evaluate: &own {measures: [groups, own_tests, perplexity]}}
  german-example: {example: german, seeds: [0], evaluate: *own}

  # Short runs, to see that the same settings work.
  families:
    attributes: gender
    models: [xlm-roberta, modernbert]
    seeds: [0]
    extended: {max_steps: 32}
    evaluate: {measures: [pronoun_gap, knowledge, perplexity], perplexity: {passes: 1}}
