"""One turn of each recipe's application, with a model that asks for a refund and then reports it.

It takes [[recipe, thread, message or null], ...] as its argument, and prints the replies.
A message is the id of the payment to refund.
"""

import asyncio
import json
import sys

import agents
import with_langgraph
import with_openai_agents
import with_pydantic_ai
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from openai.types import responses
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def refund_of(payment):
    return {"transaction_id": payment, "amount": 2550, "currency": "USD", "why": "Jars broke."}


def report(action):
    return action.get("code") or f"{action['state']}: {action['arguments']['amount']}"


class LangChainModel(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools):
        return self

    def _generate(self, messages, **options):
        last = messages[-1]
        if last.type == "tool":
            reply = AIMessage(report(json.loads(last.content)))
        else:
            call = {"name": "refund", "args": refund_of(last.content), "id": f"c{len(messages)}"}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


class OpenAIModel(agents.Model):
    async def get_response(self, system_instructions, input, *others, **options):
        if outcome := input[-1].get("output"):
            said = report(json.loads(outcome))
            text = responses.ResponseOutputText(type="output_text", text=said, annotations=[])
            reply = responses.ResponseOutputMessage(
                id="m", type="message", role="assistant", status="completed", content=[text]
            )
        else:
            arguments = json.dumps(refund_of(input[-1]["content"]))
            reply = responses.ResponseFunctionToolCall(
                type="function_call", name="refund", call_id="c", arguments=arguments
            )
        return agents.ModelResponse(output=[reply], usage=agents.Usage(), response_id=None)

    def stream_response(self, *arguments, **options):
        raise NotImplementedError


def pydantic_model(messages, info):
    last = messages[-1].parts[-1]
    if last.part_kind == "tool-return":
        return ModelResponse([TextPart(report(last.content))])
    return ModelResponse([ToolCallPart("refund", refund_of(last.content))])


async def turn(recipe, thread, message):
    if recipe == "langgraph":
        return with_langgraph.run(LangChainModel(), thread, message)
    if recipe == "openai_agents":
        return await with_openai_agents.run(OpenAIModel(), thread, message)
    return await with_pydantic_ai.run(FunctionModel(pydantic_model), thread, message)


async def main(turns):
    print(json.dumps([await turn(*each) for each in turns]))


if __name__ == "__main__":
    agents.set_tracing_disabled(True)
    asyncio.run(main(json.loads(sys.argv[1])))
