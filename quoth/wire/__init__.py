"""The JSON shapes of the platform, TGI and OpenAI."""
