"""A web service that answers one record at a time.

pip install fastapi uvicorn
IMPANEL_MODEL=loans.impanel uvicorn service:app --app-dir examples
"""

import os

from fastapi import FastAPI, HTTPException

import impanel
from impanel.errors import InputError

model = impanel.load(os.environ["IMPANEL_MODEL"])
app = FastAPI()


# Without `int` here, a code of 17 digits would be rounded to a float and become another code.
@app.post("/predict")
def predict(record: dict[str, int | float | bool | str | None]):
    try:
        label, proba = model.predict([record]), model.predict_proba([record])
    except InputError as error:
        raise HTTPException(422, str(error)) from None
    answer = {
        "label": label.tolist()[0],
        "probabilities": dict(zip(model.classes_.tolist(), proba[0].tolist(), strict=True)),
    }
    if model.decision_ and model.decision_.goal == "accuracy":
        answer["unsure"] = bool(model.decision_.unsure(proba)[0])
    return answer
