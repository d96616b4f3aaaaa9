"""The token formats, as data.

A token is one of `starts`, then `body`, then any further token characters. `body` matches the
shortest text that is certainly a token and never looks past it. So a line that was cut short, as
in the heading of a diff hunk, holds either no token or one with the same fingerprint.
"""

from typing import NamedTuple


class Format(NamedTuple):
    rule: str
    starts: str  # literals, separated by spaces
    body: str  # a pattern: `~` is a letter or digit; a group leaves what precedes it unmasked
    rest: str = r"[\w-]*"


_BASE64 = r"[\w+/=-]*"
_DOTTED = r"(?:\.?[\w-])*"
_JWT = r"~{12,}+\.eyJ[\w-]{8,}+\.[\w-]{20}"
_ASSIGNED = r"""\\?["']?[ \t]{0,16}(?:=>|:=|[=: ])[ \t]{0,16}\\?["']?"""

FORMATS = (
    Format("1password-token", "ops_eyJ", r"[\w+/-]{240}", _BASE64),
    Format("age-key", "AGE-SECRET-KEY-1", "[0-9A-Z]{58}"),
    Format("anthropic-key", "sk-ant-", r"[a-z]{3,8}\d\d-[\w-]{32}"),
    Format("atlassian-token", "ATATT3 ATCTT3", r"[\w-]{60}", r"[\w=-]*"),
    Format("aws-access-key", "AKIA ASIA", "[A-Z0-9]{16}"),
    Format("aws-bedrock-key", "ABSKQmVkcm9ja0FQSUtleS", "[A-Za-z0-9+/]{80}", _BASE64),
    Format(
        "aws-secret-key",
        "secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey",
        _ASSIGNED + "([A-Za-z0-9+/]{40})",
        _BASE64,
    ),
    Format("azure-key", "AccountKey= SharedAccessKey=", "([A-Za-z0-9+/]{43})", _BASE64),
    Format("databricks-token", "dapi", "[0-9a-f]{32}"),
    Format("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", "[0-9a-f]{64}"),
    Format("discord-webhook", "/api/webhooks/", r"\d{17,20}/([\w-]{60})"),
    Format("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{27}"),
    Format("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{2,35}\.)?~{40}"),
    # A PEM key in base64 once more, as in a kubeconfig: the header of RSA, EC and PKCS #8 keys.
    Format("encoded-private-key", "LS0tLS1CRUdJTiB", "(?:SU0Eg|FQyBQUklW|QUklW)~{120}", _BASE64),
    Format("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", "~{36}"),
    Format("github-token", "ghs_", r"~{1,24}_eyJ" + _JWT),
    Format("github-token", "github_pat_", r"\w{42}"),
    Format("gitlab-token", "glpat- gldt- glrt- glptt- gloas-", r"[\w-]{20}", _DOTTED),
    Format("google-api-key", "AIza", r"[\w-]{35}"),
    Format("google-oauth-secret", "GOCSPX-", r"[\w-]{28}"),
    Format("google-oauth-token", "ya29.", r"(?:c\.)?[\w-]{40}", _DOTTED),
    Format("grafana-token", "glsa_", "~{32}"),
    Format("groq-key", "gsk_", "~{48}"),
    Format("hugging-face-token", "hf_", "~{34}"),
    Format("json-web-token", "eyJ", _JWT),
    Format("linear-key", "lin_api_", "~{40}"),
    Format("notion-token", "ntn_", r"\d{11}~{35}"),
    Format("npm-token", "npm_", "~{36}"),
    Format("openai-key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{40}"),
    Format("openai-key", "sk-", "~{48}"),
    Format("openrouter-key", "sk-or-v1-", "[0-9a-f]{64}"),
    Format("perplexity-key", "pplx-", "~{48}"),
    Format("planetscale-token", "pscale_", r"(?:tkn|pw|oauth)_[\w-]{32}"),
    Format("postman-key", "PMAK-", "[0-9a-f]{24}-[0-9a-f]{34}"),
    Format("pulumi-token", "pul-", "[0-9a-f]{40}"),
    Format("pypi-token", "pypi-AgE", r"[\w-]{70}"),
    Format("replicate-token", "r8_", "~{37}"),
    Format("rubygems-key", "rubygems_", "[0-9a-f]{48}"),
    Format("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    Format("sentry-token", "sntryu_", "[0-9a-f]{64}"),
    Format("sentry-token", "sntrys_eyJ", "[A-Za-z0-9+/=]{40,512}+_[A-Za-z0-9+/]{20}", _BASE64),
    Format("shopify-token", "shpat_ shpca_ shppa_ shpss_", "[0-9a-fA-F]{32}"),
    Format("slack-token", "xox", r"[abceprs]-(?:\d{1,14}-){1,4}~{20}"),
    Format("slack-token", "xapp-", r"\d-[A-Z0-9]{8,14}-\d{8,14}-~{20}"),
    Format("slack-webhook", "hooks.slack.com/services/", r"T~{8,12}/B~{8,12}/(~{23})"),
    Format("stripe-key", "sk_live_ rk_live_", "~{24}"),
    Format("stripe-webhook-secret", "whsec_", "~{32}"),
    Format("supabase-key", "sb_secret_", r"[\w-]{22}"),
    Format("supabase-key", "sbp_", "[0-9a-f]{40}"),
    Format("tailscale-key", "tskey-", "[a-z]{3,8}-~{8,20}-~{20}"),
    Format("vault-token", "hvs. hvb.", r"(?:CAES[\w-]{60}|(?!CAES)[\w-]{24})"),
    Format("xai-key", "xai-", "~{80}"),
)

# A value that holds one of these, in any case, was made up.
MADE_UP = b"example xxxxx 00000000 placeholder redacted changeme your_ your- _here dummy".split()

# The end of tokens that their providers publish, where no word above gives them away.
PUBLISHED = (
    b"16C7e42F292c6912E7710c838347Ae178B4a",
    b"KMUFsIDTnFmyG3nMiGM6",
    b"SflKxwRJSMeKKF2QT4fw",
    b"Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ",
)

# What documentation and tests write, alone or joined, where a URL's password would be.
PASSWORD_WORDS = (
    b"pass password passwd passphrase pwd pw secret token key apikey api auth oauth basic x my your"
    b" user username name test testing foo bar baz abc xyz admin root guest postgres mysql redis"
    b" dev db the some access personal private here change me example placeholder redacted dummy"
).split()
