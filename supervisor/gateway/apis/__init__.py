"""The model APIs that the gateway understands, one module each."""

from supervisor.gateway.apis import anthropic, gemini, openai
from supervisor.gateway.apis.protocol import ModelApi

APIS: dict[str, ModelApi] = {"anthropic": anthropic, "openai": openai, "gemini": gemini}
