"""A thin HTTP shell over the pipeline, in the shape of OpenAI's audio API."""
