"""Guards Chat Completions on their way from an upstream, and answers LiteLLM. `docs/proxy.md` describes it."""

from dlos.proxy.chat import Proxy
from dlos.proxy.litellm import Guardrail
from dlos.proxy.parties import Caller, Host
from dlos.proxy.upstream import Upstream, UpstreamError

__all__ = ["Caller", "Guardrail", "Host", "Proxy", "Upstream", "UpstreamError"]
