"""A tiny model of each deployed kind, on the tiny BERT's pretrained encoder."""

import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tests.conftest import TINY

PROMPTS = {"query": "find: ", "document": "text: "}


def write_model(folder, kind):
    if kind == "embedding":
        model = SentenceTransformer(TINY, prompts=PROMPTS, device="cpu")
        model.max_seq_length = 96
        model.save(str(folder), create_model_card=False)
        return folder
    labels = {"id2label": {0: "Bad", 1: "Good"}} if kind == "classifier" else {"num_labels": 1}
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(TINY, **labels)
    model.classifier.weight.data *= 20
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(TINY).save_pretrained(folder)
    return folder
