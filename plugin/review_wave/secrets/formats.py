"""The token formats, as data.

A token is one of `starts`, then `body`, then any further token characters. `body` matches the
shortest text that is certainly a token and never looks past it. So a line that was cut short, as
in the heading of a diff hunk, holds either no token or one with the same fingerprint.

The shapes agree with their vendors' code or docs, or with the rules of gitleaks, betterleaks,
TruffleHog or Kingfisher.
"""

from typing import NamedTuple

REST = r"[\w-]*"


class Format(NamedTuple):
    rule: str
    starts: str  # literals, separated by spaces
    body: str  # a pattern: `~` is a letter or digit; a group leaves what precedes it unmasked
    rest: str = REST


_BASE64 = r"[\w+/=-]*"
_DOTTED = r"(?:\.?[\w-])*"
_JWT = r"~{12,}+\.eyJ[\w-]{8,}+\.[\w-]{20}"
_ASSIGNED = r"""\\?["']?[ \t]{0,16}(?:=>|:=|[=: ])[ \t]{0,16}\\?["']?"""

FORMATS = (
    Format("1password-key", "A3-", "[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}"),
    Format("1password-token", "ops_eyJ", r"[\w+/-]{240}", _BASE64),
    Format("adobe-secret", "p8e-", "~{32}"),
    Format("age-key", "AGE-SECRET-KEY-1", "[0-9A-Z]{58}"),
    Format("alibaba-key", "LTAI", "~{20}"),
    Format("anthropic-key", "sk-ant-", r"[a-z]{3,8}\d\d-[\w-]{32}"),
    Format("artifactory-key", "AKCp", "~{69}"),
    Format("artifactory-key", "cmVmd", "~{59}"),
    Format("atlassian-token", "ATATT3 ATCTT3", r"[\w-]{60}", r"[\w=-]*"),
    Format("aws-access-key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}"),
    Format("aws-bedrock-key", "ABSK", "[A-Za-z0-9+/]{98}", _BASE64),
    Format("aws-bedrock-key", "bedrock-api-key-YmVk", "[A-Za-z0-9+/]{300}", _BASE64),
    Format(
        "aws-secret-key",
        "secret_access_key SECRET_ACCESS_KEY SecretAccessKey secretAccessKey",
        _ASSIGNED + "([A-Za-z0-9+/]{40})",
        _BASE64,
    ),
    # Beside its key ID, as in the CSV file that AWS hands out.
    Format("aws-secret-key", "AKIA", r"""~{16}["',: \t]{1,4}([A-Za-z0-9+/]{40})""", _BASE64),
    Format("azure-key", "AccountKey= SharedAccessKey=", "([A-Za-z0-9+/]{43})", _BASE64),
    Format("bitbucket-password", "ATBB", "~{32}"),
    Format("brevo-key", "xkeysib-", "[0-9a-f]{64}"),
    Format("buildkite-token", "bkua_", "[0-9a-z]{40}"),
    Format("cerebras-key", "csk-", "[0-9a-z]{48}"),
    Format("circleci-token", "CCIPAT_", "~{22}_[0-9a-f]{40}"),
    Format("clojars-token", "CLOJARS_", "~{60}"),
    Format("cloudflare-token", "cfut_ cfat_ cfk_", "~{48}"),
    Format("cloudflare-token", "v1.0-", "[0-9a-f]{24}-[0-9a-f]{146}"),
    Format("contentful-token", "CFPAT-", r"[\w-]{43}"),
    Format("crates-token", "cio", "~{32}"),
    Format("databricks-token", "dapi", "[0-9a-f]{32}"),
    Format("deepseek-key", "sk-", "[0-9a-f]{32}"),
    Format("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", "[0-9a-f]{64}"),
    Format("discord-webhook", "api/webhooks/", r"\d{17,20}/([\w-]{60})"),
    Format("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{27}"),
    Format(
        "doppler-token",
        "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.",
        r"(?:[\w-]{2,35}\.)?~{40}",
    ),
    Format("dropbox-token", "sl.", r"(?:u\.)?[\w-]{130}"),
    Format("dynatrace-token", "dt0c01.", r"~{24}\.~{64}"),
    # A PEM key in base64 once more, as in a kubeconfig: RSA, DSA, OpenSSH, EC and PKCS #8.
    Format(
        "encoded-private-key",
        "LS0tLS1CRUdJTiB",
        "(?:SU0Eg|EU0Eg|PUEVOU1NI|FQyBQUklW|QUklW)~{120}",
        _BASE64,
    ),
    Format("facebook-token", "EAAM EAAC", "(?!.{0,96}AAAA)~{100}"),
    Format("figma-token", "figd_ figp_", r"[\w-]{38}"),
    Format("fly-token", "fm1a_ fm1r_ fm2_", "[A-Za-z0-9+/]{100}", _BASE64),
    Format("fly-token", "fo1_", r"[\w-]{43}"),
    Format("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", "~{36}"),
    Format("github-token", "ghs_", r"~{1,24}_eyJ" + _JWT),
    Format("github-token", "github_pat_", r"\w{42}"),
    Format("gitlab-token", "glpat- gldt- glrt- glptt- gloas- glft- glimt-", r"[\w-]{20}", _DOTTED),
    Format("gitlab-token", "glagent- glcbt- glffct- glsoat- GR1348941", r"[\w-]{20}", _DOTTED),
    Format("google-api-key", "AIza", r"[\w-]{35}"),
    Format("google-oauth-secret", "GOCSPX-", r"[\w-]{28}"),
    Format("google-oauth-token", "1//0", r"[\w-]{40}"),
    Format("google-oauth-token", "ya29.", r"(?:c\.)?[\w-]{40}", _DOTTED),
    Format("grafana-token", "glsa_", "~{32}"),
    Format("grafana-token", "glc_ eyJrIjoi", "[A-Za-z0-9+/]{60}", _BASE64),
    Format("groq-key", "gsk_", "~{48}"),
    Format("heroku-key", "HRKU-", r"[\w-]{36}"),
    Format("hubspot-token", "pat-na1- pat-eu1-", "~{8}(?:-~{4}){3}-~{12}"),
    Format("hugging-face-token", "hf_ api_org_", "~{34}"),
    Format("json-web-token", "eyJ", _JWT),
    Format("langsmith-key", "lsv2_", "(?:pt|sk)_[0-9a-f]{32}"),
    Format("linear-key", "lin_api_", "~{40}"),
    Format("mailgun-key", "key-", r"(?<!\w[_-]key-)[0-9a-f]{32}"),
    Format("neon-key", "napi_", "~{64}"),
    Format("netlify-token", "nfp_", "~{36}"),
    Format("new-relic-key", "NRAK- NRII- NRIQ-", r"[\w-]{25}"),
    Format("notion-token", "ntn_", r"\d{11}~{35}"),
    Format("npm-token", "npm_", "~{36}"),
    Format("nuget-key", "oy2", "[a-z0-9]{43}"),
    Format("nvidia-key", "nvapi-", r"[\w-]{64}"),
    Format("openai-key", "sk-proj- sk-svcacct- sk-admin-", r"[\w-]{40}"),
    Format("openai-key", "sk-", "~{48}"),
    Format("openrouter-key", "sk-or-v1-", "[0-9a-f]{64}"),
    Format("openshift-token", "sha256~", r"[\w-]{43}"),
    Format("perplexity-key", "pplx-", "~{48}"),
    Format("pinecone-key", "pcsk_", "~{5,6}_~{63}"),
    Format("planetscale-token", "pscale_", r"(?:tkn|pw|oauth)_[\w-]{32}"),
    Format("posthog-key", "phx_", "~{43}"),
    Format("postman-key", "PMAK-", "[0-9a-f]{24}-[0-9a-f]{34}"),
    Format("pulumi-token", "pul-", "[0-9a-f]{40}"),
    Format("pypi-token", "pypi-AgE", r"[\w-]{70}"),
    Format("render-key", "rnd_", "~{28}"),
    Format("replicate-token", "r8_", r"[\w-]{37}"),
    Format("resend-key", "re_", "~{8}_~{24}"),
    Format("rubygems-key", "rubygems_", "[0-9a-f]{48}"),
    Format("sendgrid-key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    Format("sentry-token", "sntryu_", "[0-9a-f]{64}"),
    Format("sentry-token", "sntrys_eyJ", "[A-Za-z0-9+/=]{40,512}+_[A-Za-z0-9+/]{20}", _BASE64),
    Format("shopify-token", "shpat_ shpca_ shppa_ shpss_", "[0-9a-fA-F]{32}"),
    Format("slack-token", "xox", r"[abceoprs]-(?:\d{1,14}-){1,4}~{20}"),
    Format("slack-token", "xapp-", r"\d-[A-Z0-9]{8,14}-\d{8,14}-~{20}"),
    Format("slack-token", "xoxd-", r"[\w/+%-]{100}", r"[\w/+%=-]*"),
    Format("slack-webhook", "hooks.slack.com/services/", r"T~{8,12}/B~{8,12}/(~{23})"),
    Format("sonar-token", "squ_ sqp_ sqa_", "[0-9a-f]{40}"),
    Format("sourcegraph-token", "sgp_", "(?:~{5,16}_)?[0-9a-f]{40}"),
    Format("square-token", "sq0atp- sq0csp-", r"[\w-]{22}"),
    Format("stripe-key", "sk_live_ rk_live_ sk_prod_ rk_prod_", "~{24}"),
    Format("stripe-webhook-secret", "whsec_", "[A-Za-z0-9+/]{32}", _BASE64),
    Format("supabase-key", "sb_secret_", r"[\w-]{22}"),
    Format("supabase-key", "sbp_", "[0-9a-z]{40}"),
    Format("tailscale-key", "tskey-", "[a-z]{3,8}-~{8,20}-~{20}"),
    Format("teams-webhook", "IncomingWebhook/", "([0-9a-z]{32})"),
    Format("twilio-key", "SK", "[0-9a-f]{32}"),
    Format("vault-token", "hvs. hvb.", r"(?:CAES[\w-]{60}|(?!CAES)[\w-]{24})"),
    Format("vercel-token", "vcp_ vci_ vca_ vcr_ vck_", r"[\w-]{56}"),
    Format("wandb-key", "wandb_v1_", r"\w{77}"),
    Format("xai-key", "xai-", r"\w{80}"),
)

# Tokens with no fixed start: the rule, the pattern before a fixed mark, and the pattern from it on.
UNPREFIXED = (
    ("airtable-token", "pat~{14}", r"\.[0-9a-f]{64}"),
    ("azure-entra-secret", r"[\w.\x7e]{3}\d", r"Q\x7e[\w.\x7e-]{31,34}"),
    ("discord-token", r"[MNO](?=~*\d)~{23,27}", r"\.[\w-]{6}\.[\w-]{27}"),
    ("mailchimp-key", "[0-9a-f]{32}", r"-us\d"),
    ("mailgun-key", "[0-9a-f]{32}", "-[0-9a-f]{8}-[0-9a-f]{8}"),
    ("new-relic-key", "(?:[0-9a-f]{6}|eu01xx)[0-9a-f]{26}", "FFFFNRAL"),
    ("telegram-token", r"\d{5,16}", r":AA[\w-]{33}"),
    ("terraform-token", "~{14}", r"\.atlasv1\.[\w-]{60}"),
)

# A value that holds one of these, in any case, was made up.
MADE_UP = b"example xxxxx 00000000 placeholder redacted changeme your_ your- _here dummy".split()

# A field of a template or a format string, in the syntax of any common language.
TEMPLATE = (
    rb"[$#%@]\{|\{[{%]|\{(?:\d?|\w{3,})(?:[!:.\[][^{}]*)?\}|^[$%\\]\(|\$\([\w.]+\)|^\$\[|^\$(?:[a-z]+_)*[a-z]*[Pp](?:ass(?:w(?:or)?d)?|wd?)\d$|<[%?]|^&lt;"
    rb"|^(?:%(?:\[\d+\]|\d+\$|\(\w+\))?[-+#]?[\d.*]*[sdvqx@][-_]?)+$|^%\d$|^%.*%$|^\$\d$|^~t?[as]$|^:[a-z_]+$"
    rb"|^(?:__|@@?|##|!)[A-Za-z][\w.]*(?:__|@|##)$|^![A-Z_]+!$|^\$[A-Za-z_]+(?:(?:\.|->|:)[A-Za-z_]+)+$"
)

# The end of tokens that their providers publish, where no word above gives them away.
PUBLISHED = (
    b"16C7e42F292c6912E7710c838347Ae178B4a",
    b"KMUFsIDTnFmyG3nMiGM6",
    b"NKFusih9vKVQknRAQfmFcWCv",
    b"SflKxwRJSMeKKF2QT4fw",
    b"Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ",
)

# What documentation and tests write, alone or joined, where a URL's password would be.
PASSWORD_WORDS = (
    b"pass password passwd passphrase pwd pw secret token key apikey api auth oauth basic x my your"
    b" user username name test testing foo bar baz abc xyz admin root guest postgres mysql redis"
    b" dev db the some access personal private here change me example placeholder redacted dummy"
).split()
