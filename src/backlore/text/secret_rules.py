"""What counts as a secret: one row a kind.

Patterns must mean the same to `re` and to RE2. The last group that matched is the secret; with no
group, the whole match is.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

# Raise this with any change below. Archives then mask their events anew when they are opened.
VERSION = 2


class Rule(NamedTuple):
    kind: str
    clues: tuple[str, ...]  # Lower-case strings, one of which is in every match.
    pattern: str
    confirm: Callable[[re.Match[str]], bool] | None = None


def secret_of(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _is_random(match: re.Match[str]) -> bool:
    """Tells a key from a long name in kebab case or snake case."""
    return re.search(r"[A-Z]|[a-z0-9]{20}", secret_of(match)) is not None


def _is_literal(match: re.Match[str]) -> bool:
    """Tells a value from a placeholder or a reference to one."""
    placeholder = (
        r"\$[({A-Z_]|\$[a-z_]+$|[<{]|%[s(]|%\w+%|#\{|\[redacted|[*x.•-]+$"
        r"|[a-z-]{0,12}(?:\.\.\.|…)$"
        r"|(?i:your[-_ ]|none$|null$|nil$|true$|false$|undefined$|required$|optional$)"
    )
    return re.match(placeholder, secret_of(match)) is None


def _is_credential(match: re.Match[str]) -> bool:
    value = secret_of(match)
    return _is_literal(match) and (len(value) >= 20 or not re.fullmatch(r"[A-Z]?[a-z_.-]+", value))


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Tells `password = "..."` from `token = next(tokens)`. A mask hides text from search too."""
    name, separator, value = match[1], match[2], secret_of(match)
    is_password = name.lower().lstrip("_").startswith(("pass", "pwd"))
    if not _is_literal(match) or len(value) < (4 if is_password else 8):
        return False
    if re.match(r"(?:~|\.{0,2})/[\w.-]+/|\w+://", value):  # Says where the secret is kept.
        return False
    is_setting = name.isupper() and separator == "="
    looks_random = re.search(r"\d", value) is not None or re.search(r"[A-Za-z]{16}", value)
    if match.lastindex != 5:  # Quoted.
        return is_password or (" " not in value and bool(name.isupper() or looks_random))
    if re.match(r"[A-Za-z_][\w.:]*[(\[<]|[(\[!*&@:=]", value):  # A call, an index, an operator.
        return False
    if is_setting:
        return True
    if re.search(r"(?i)pass|token|secret|key|^(?:self|this|os|process|config|args)\.", value):
        return re.search(r"\d", value) is not None and "." not in value  # Else a variable's name.
    if re.fullmatch(r"[A-Za-z_.?|]+", value):
        ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r", "&")
        is_bare = separator in ("=", ": ") and len(value) >= 8 and value.isalpha()
        return ends_line and is_bare and (is_password or len(value) >= 20)
    return is_password or bool(looks_random)


# Before a short prefix: the start of a word, also after an escaped line break or URL encoding.
_START = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2})"
_NAMES = (
    r"passw(?:or)?d|passphrase|_pass|_pwd|secret|token|credentials?|_auth"
    r"|(?:api|access|account|app|auth|client|encryption|license|master|private|secret|signing)"
    r"[_-]?key|secret_key_base"
)

# Where two rules match the same text, the earlier one names it.
RULES = (
    Rule(
        "aws_access_key", ("akia", "asia", "abia", "acca"), r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"
    ),
    Rule(
        "aws_secret_key",
        ("secret",),
        r"(?i:secret_?access_?key)\\?[\"']?[ \t]*[:= ][ \t]*\\?[\"']?([A-Za-z0-9/+]{40,})",
    ),
    Rule("google_api_key", ("aiza",), r"AIza[\w-]{30,}"),
    Rule("google_oauth_token", ("ya29.", "gocspx-"), r"ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    Rule("azure_key", ("key=",), r"(?:Account|SharedAccess)Key=([A-Za-z0-9+/]{40,}=*)"),
    Rule("digitalocean_token", ("_v1_",), r"do[opr]_v1_[a-f0-9]{40,}"),
    Rule("vault_token", ("hvs.", "hvb."), r"hv[sb]\.[\w-]{24,}", _is_random),
    Rule("tailscale_key", ("tskey-",), r"tskey-[a-z]+-[\w-]{20,}"),
    Rule("supabase_key", ("sbp_", "sb_secret_"), r"sbp_[a-f0-9]{40,}|sb_secret_[\w-]{20,}"),
    Rule("anthropic_key", ("sk-ant-",), _START + r"(sk-ant-[\w-]{20,})"),
    Rule("openrouter_key", ("sk-or-",), _START + r"(sk-or-v1-[\w-]{20,})"),
    Rule("openai_key", ("sk-",), _START + r"(sk-[\w-]{20,})", _is_random),
    Rule("huggingface_token", ("hf_",), _START + r"(hf_[A-Za-z0-9]{30,})"),
    Rule("groq_key", ("gsk_",), r"gsk_[A-Za-z0-9]{40,}"),
    Rule("xai_key", ("xai-",), r"xai-[A-Za-z0-9]{20,}"),
    Rule("perplexity_key", ("pplx-",), r"pplx-[A-Za-z0-9]{40,}"),
    Rule("replicate_token", ("r8_",), _START + r"(r8_[A-Za-z0-9]{30,})"),
    Rule(
        "github_token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    ),
    Rule(
        "gitlab_token",
        ("glpat-", "gldt-", "glrt-", "glptt-", "glcbt-"),
        r"gl(?:pat|dt|rt|ptt|cbt)-[\w-]{20,}(?:\.\w+)*",
    ),
    Rule("atlassian_token", ("atatt", "atbb", "atctt"), r"AT(?:ATT|CTT|BB)[\w=-]{28,}"),
    Rule("slack_token", ("xox", "xapp-"), r"(?:xox[a-z](?:\.xox[a-z])?|xapp)-[A-Za-z0-9%-]{10,}"),
    Rule("slack_webhook", ("hooks.slack.com",), r"hooks\.slack\.com/[a-z]+/([\w/]{20,})"),
    Rule(
        "discord_webhook",
        ("/api/webhooks/",),
        r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})",
    ),
    Rule("jwt", ("eyj",), _START + r"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w.-]*[\w-])"),
    Rule("discord_token", (".",), r"\b[MNO][\w-]{23,40}\.[\w-]{6}\.[\w-]{27,}"),
    Rule("telegram_token", (":aa",), r"\d{8,10}:AA[\w-]{30,}"),
    Rule(
        "matrix_token",
        ("syt_", "syr_", "mct_", "mat_"),
        _START + r"((?:sy[tr]_\w+|m[ac]t)_[A-Za-z0-9]{20,}_\w{6,})",
    ),
    Rule("groupmind_agent_key", ("xfb_",), r"(?i:xfb_[a-f0-9]{32,})"),
    Rule("groupmind_room_key", ("antfarm_",), r"antfarm_[A-Za-z0-9]{32,}"),
    Rule("moltbook_key", ("moltbook_sk_",), r"moltbook_sk_[\w-]{20,}"),
    Rule("agentmail_key", ("am_",), _START + r"(am_(?:[a-z]{2}_)?[a-f0-9]{40,})"),
    Rule("npm_token", ("npm_",), r"npm_[A-Za-z0-9]{30,}"),
    Rule("pypi_token", ("pypi-",), r"pypi-Ag[\w-]{30,}"),
    Rule("rubygems_token", ("rubygems_",), r"rubygems_[a-f0-9]{40,}"),
    Rule("docker_token", ("dckr_",), r"dckr_(?:pat|oat)_[\w-]{20,}"),
    Rule(
        "stripe_key",
        ("k_live_", "k_test_", "whsec_"),
        _START + r"((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})",
    ),
    Rule("sendgrid_key", ("sg.",), r"SG\.[\w-]{20,24}\.[\w-]{39,}"),
    Rule("url_password", ("://",), r"://[^\s/:@\"'<>]*:([^\s/\"<>]+)@[\w\[$]", _is_literal),
    Rule(
        "authorization",
        ("bearer", "authorization"),
        r"(?i:\bbearer|authorization\\?[\"']?: *\\?[\"']?(?:basic|token|bot)) +([\w.~+/-]{8,}=*)",
        _is_credential,
    ),
    Rule(
        "password",
        ("curl", "--pass", "--token", "--api-key", "--secret", "mysql", "sshpass"),
        r"(?:\bcurl [^\n]{0,200}?(?:-u|--user) +[\"']?[^\s:\"']+:|\bsshpass -p *[\"']?"
        r"|\bmysql(?:dump)? (?:[^\n]{0,200}? )?-p[\"']?"
        r"|--(?:password|passphrase|token|api-key|secret) +[\"']?)([^\s\"'-][^\s\"']{5,})",
        _is_credential,
    ),
    Rule(
        "assigned_secret",
        ("pass", "pwd", "secret", "token", "credential", "_auth", "key"),
        rf"((?i:{_NAMES}))(?:\\?[\"']\]?)?([ \t]*(?::=|=>|: *str *=|[:=])[ \t]*)"
        r"""(?:\\?"((?:[^"\\\n]|\\[^"\n])+)\\?"|'([^'\n]+)'|([^\s"'`,;&\\)}]+))""",
        _is_assigned_secret,
    ),
)
