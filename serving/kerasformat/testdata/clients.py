"""OpenAI's own client, at a server that the test runs."""

import openai


def use_openai(url, texts, ids):
    def client(path):
        # No proxy of the environment may take these requests elsewhere.
        http = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(base_url=url + path, api_key="unused", max_retries=0, http_client=http)

    def embed(path="/v1", **request):
        answer = client(path).embeddings.create(model="any", **request)
        assert [item.index for item in answer.data] == list(range(len(answer.data)))
        return {"Vectors": [item.embedding for item in answer.data], "Tokens": answer.usage.total_tokens}

    def refusal(kind, **request):
        try:
            embed(**request)
        except kind as error:
            return f"{error.type} {error.code} {error.body['message']}"

    return {
        "Answers": {
            "base64": embed(input=texts),
            "float": embed(input=texts, encoding_format="float"),
            "ids": embed(input=ids),
            "by path": embed("/v1/models/m", input=texts),
            "short": embed(input=texts[0], dimensions=4),
        },
        "Refusals": [
            refusal(openai.BadRequestError, input=[10**6]),
            refusal(openai.NotFoundError, path="/v1/models/other", input="a"),
        ],
        "Models": [model.id for model in client("/v1").models.list()],
    }
