"""An impanel model file as an MLflow "model from code", which is stored without pickle."""

import mlflow

import impanel


class ImpanelModel(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        self.model = impanel.load(context.artifacts["model"])

    def predict(self, context, model_input, params=None):
        if self.model.decision_ and self.model.decision_.goal == "accuracy":
            return impanel.predict(self.model, model_input)  # with the column `unsure`
        return self.model.predict(model_input)


mlflow.models.set_model(ImpanelModel())
