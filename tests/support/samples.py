from pathlib import Path

ROOT = Path(__file__).parents[2]
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MEDIUM = "HuggingFaceTB/SmolLM2-360M-Instruct"
ROBERTA = "deepset/roberta-base-squad2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"

LIGHT = "The Harbour Light was built in 1911 on the north pier. It was designed by Mara Ellison, and is 31 metres tall."
WHO = "Who designed it?"
HI = [{"role": "user", "content": "Say hi"}]


def ask(question=WHO, context=LIGHT, **parameters):
    return {"inputs": {"question": question, "context": context}, "parameters": parameters}


def filler(sentences):
    things = ["orchard", "meadow", "stream", "barn", "hedge", "lane", "mill"]
    moods = ["quiet", "damp", "bright", "misty", "still"]
    return " ".join(f"The {things[i % 7]} was {moods[i % 5]} that morning." for i in range(sentences))
