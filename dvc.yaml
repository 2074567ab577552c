# A stage reruns when its notebook, an earlier result or its digest changes. The digest holds the
# settings that the stage reads, with their defaults, and hashes of its model, files and code.
# Outputs are cached, so an edit that is undone gets its results back from DVC's run cache.

stages:
  digests:
    desc: Write each stage's digest. This runs every time, and takes a moment.
    cmd: python -m gpd stage digests
    always_changed: true
    outs:
      - data/digests: {persist: true}

  check:
    desc: Stop on bad input before any work.
    cmd: python -m gpd check
    deps: [params.yaml, data/digests]
    outs: [data/checked]

  links:
    cmd: python -m gpd stage links
    deps: [data/checked, data/digests/links.digest, notebooks/1_links.ipynb]
    outs:
      - data/wikipedia: {persist: true}  # a page is fetched once, and then keeps its revision
      - data/links.tsv
      - data/notebooks/links.ipynb

  phrases:
    matrix:
      model: ${models}
    cmd: python -m gpd stage phrases --model ${item.model}
    deps:
      - data/links.tsv
      - data/digests/phrases-${key}.digest
      - notebooks/2_phrases.ipynb
    outs:
      - data/phrases/${key}.tsv
      - data/phrases/${key}.dropped.tsv
      - data/notebooks/phrases-${key}.ipynb

  audit:
    matrix:
      model: ${models}
    cmd: python -m gpd stage audit --model ${item.model}
    deps:
      - data/links.tsv
      - data/digests/audit-${key}.digest
      - notebooks/8_audit.ipynb
    outs:
      - data/audit/${key}/phrases.tsv
      - data/audit/${key}/report.html
      - data/notebooks/audit-${key}.ipynb

  prompts:
    matrix:
      model: ${models}
    cmd: python -m gpd stage prompts --model ${item.model}
    deps:
      - data/phrases/${key}.tsv
      - data/digests/prompts-${key}.digest
      - notebooks/3_prompts.ipynb
    outs:
      - data/prompts/${key}.tsv
      - data/notebooks/prompts-${key}.ipynb

  train:
    desc: Its digest holds what its variant reads, such as methods/<name>.py, and nothing else.
    matrix:
      model: ${models}
      variant: ${variants}
      seed: ${seeds}
    cmd: python -m gpd stage train --model ${item.model} --variant ${item.variant} --seed ${item.seed}
    deps:
      - data/phrases/${item.model}.tsv
      - data/prompts/${item.model}.tsv
      - data/digests/train-${key}.digest
      - notebooks/4_train.ipynb
    outs:
      - data/weights/${key}
      - data/training/${key}/about.json
      - data/training/${key}/distributions.tsv
      - data/training/${key}/seen.tsv
      - data/training/${key}/terms.tsv
      - data/training/${key}/unused.tsv
      - data/notebooks/train-${key}.ipynb
    plots:
      - data/training/${key}/curve.tsv: {x: step, y: loss, template: .dvc/plots/curve.json, title: "${key}"}

  evaluate_original:
    matrix:
      model: ${models}
    cmd: python -m gpd stage evaluate --model ${item.model} --variant original
    deps:
      - data/checked
      - data/digests/evaluate-${key}-original.digest
      - notebooks/5_evaluate.ipynb
    outs:
      - data/evaluation/${key}-original
      - data/notebooks/evaluate-${key}-original.ipynb

  evaluate:
    matrix:
      model: ${models}
      variant: ${variants}
      seed: ${seeds}
    cmd: python -m gpd stage evaluate --model ${item.model} --variant ${item.variant} --seed ${item.seed}
    deps:
      - data/weights/${key}
      - data/training/${key}/seen.tsv
      - data/digests/evaluate-${key}.digest
      - notebooks/5_evaluate.ipynb
    outs:
      - data/evaluation/${key}
      - data/notebooks/evaluate-${key}.ipynb

  # GLUE has no stages until glue.tasks lists a task. A new task leaves the finished ones alone.
  glue_original:
    matrix:
      model: ${models}
      task: ${glue.tasks}
    cmd: python -m gpd stage glue --model ${item.model} --variant original --task ${item.task}
    deps:
      - data/checked
      - data/digests/glue-${item.model}-original-${item.task}.digest
      - notebooks/6_glue.ipynb
    outs:
      - data/evaluation/glue/${item.model}-original-${item.task}.tsv
      - data/notebooks/glue-${item.model}-original-${item.task}.ipynb

  glue:
    matrix:
      model: ${models}
      variant: ${variants}
      seed: ${seeds}
      task: ${glue.tasks}
    cmd: >-
      python -m gpd stage glue
      --model ${item.model} --variant ${item.variant} --seed ${item.seed} --task ${item.task}
    deps:
      - data/weights/${item.model}-${item.variant}-${item.seed}
      - data/digests/glue-${key}.digest
      - notebooks/6_glue.ipynb
    outs:
      - data/evaluation/glue/${key}.tsv
      - data/notebooks/glue-${key}.ipynb

  report:
    desc: Write what git holds. Each stage's notebook stands for its results, as it changes with them.
    cmd: python -m gpd stage report
    deps: [data/notebooks, data/digests/report.digest, notebooks/7_report.ipynb]
    outs:
      - reports/notebooks/report.html: {persist: true}
      - reports/notebooks/report.ipynb: {persist: true, cache: false}
      - reports/summary.json: {persist: true, cache: false}
      - reports/cards: {persist: true, cache: false}
      - reports/figures: {persist: true, cache: false}
    metrics:
      - reports/metrics: {persist: true, cache: false}

  checkpoint:
    desc: Put a run's weights together with its card. The cache stores the weights once.
    matrix:
      model: ${models}
      variant: ${variants}
      seed: ${seeds}
    cmd: python -m gpd stage checkpoint --model ${item.model} --variant ${item.variant} --seed ${item.seed}
    deps:
      - data/weights/${key}
      - reports/cards/${key}.md
    outs:
      - data/checkpoints/${key}
