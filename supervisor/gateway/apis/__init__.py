from supervisor.gateway.apis import anthropic, gemini, openai
from supervisor.gateway.apis.protocol import Api

APIS: dict[str, Api] = {"anthropic": anthropic, "openai": openai, "gemini": gemini}
