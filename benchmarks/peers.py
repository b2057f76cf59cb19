"""Runs one peer over cases, in the peers' own environment. `compare.py` starts it.

Reads a JSON list of {"context", "output"} on standard input, and writes a [score, milliseconds] pair
for each to the file named. A higher score means more risk.
"""

import json
import re
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

NLI_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
WORD = re.compile(r"[a-z0-9]+|[\u3400-\u9fff]")


def llm_guard(corrected=False):
    """The scanner as it ships takes the reply as the premise. Swapping its arguments corrects that."""
    from llm_guard.output_scanners import FactualConsistency
    from llm_guard.util import configure_logger

    configure_logger("ERROR")
    scanner = FactualConsistency()

    def score(context, output):
        return float(not scanner.scan(*((output, context) if corrected else (context, output)))[1])

    return score


def sentence_nli():
    """Each sentence of the reply against the three sentences of the context that share most words with it."""
    tokenizer = AutoTokenizer.from_pretrained(NLI_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(NLI_MODEL).eval()

    def score(context, output):
        sources, worst = SENTENCE.findall(context), 0.0
        for sentence in SENTENCE.findall(output):
            words = set(WORD.findall(sentence.lower()))
            best = sorted(sources, key=lambda source: -len(words.intersection(WORD.findall(source.lower()))))[:3]
            inputs = tokenizer(" ".join(best), sentence, truncation=True, max_length=512, return_tensors="pt")
            worst = max(worst, 1 - float(model(**inputs).logits.softmax(-1)[0, model.config.label2id["entailment"]]))
        return worst

    return score


def perplexity():
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2").eval()

    def score(context, output):
        ids = tokenizer(tokenizer.bos_token + output, truncation=True, return_tensors="pt").input_ids
        return float(model(ids, labels=ids).loss)

    return score


PEERS = {
    "LLM Guard": llm_guard,
    "LLM Guard, order corrected": lambda: llm_guard(corrected=True),
    "Sentence NLI": sentence_nli,
    "GPT-2 perplexity": perplexity,
}

if __name__ == "__main__":
    cases, judge, results = json.load(sys.stdin), PEERS[sys.argv[1]](), []
    with torch.inference_mode():
        judge("The shop opens at nine.", "It opens early.")
        for case in cases:
            started = time.perf_counter()
            results.append([judge(case["context"], case["output"]), (time.perf_counter() - started) * 1000])
    Path(sys.argv[2]).write_text(json.dumps(results))
