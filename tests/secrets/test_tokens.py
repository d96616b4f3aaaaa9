import base64

import pytest

from review_wave.secrets import screen
from review_wave.secrets.formats import FORMATS, PUBLISHED, UNPREFIXED
from support.credentials import github_token, key_lines, noise


def hexes(length):
    return noise(length, alphabet="0123456789abcdef")


def capitals(length):
    return noise(length, alphabet="ABCDEFGHJKLMNPQRSTUVWXYZ234567")


def encoded(label):
    return base64.b64encode("\n".join(key_lines(size=48, label=label)).encode()).decode()


JWT = f"eyJ{noise(33)}.eyJ{noise(120)}.{noise(20)}-_{noise(21)}"
# The rule, the text that stays, and the value that goes.
SAMPLES = [
    ("1password-token", "", "ops_eyJ" + noise(600) + "=="),
    ("age-key", "", "AGE-SECRET-KEY-1" + capitals(58)),
    ("anthropic-key", "", f"sk-ant-api03-{noise(40)}_-{noise(51)}AA"),
    ("anthropic-key", "", "sk-ant-oat01-" + noise(95)),
    ("atlassian-token", "", f"ATATT3xFfGF0{noise(171)}={capitals(8)}"),
    ("aws-access-key", "", "AKIA" + capitals(16)),
    ("aws-bedrock-key", "", "ABSKQmVkcm9ja0FQSUtleS" + noise(110)),
    ("aws-secret-key", "aws_secret_access_key = ", f"{noise(19)}/+{noise(19, 1)}"),
    ("aws-secret-key", '"SecretAccessKey": "', noise(40)),
    ("azure-key", "AccountName=a;AccountKey=", noise(86) + "=="),
    ("databricks-token", "", "dapi" + hexes(32)),
    ("deepseek-key", "", "sk-" + hexes(32)),
    ("digitalocean-token", "", "dop_v1_" + hexes(64)),
    ("discord-webhook", "https://discord.com/api/webhooks/914725836914725836/", noise(68)),
    ("docker-token", "", "dckr_pat_" + noise(27)),
    ("doppler-token", "", "dp.st.prd." + noise(43)),
    ("encoded-private-key", "client-key-data: ", encoded("RSA PRIVATE KEY")),
    ("encoded-private-key", "", encoded("EC PRIVATE KEY")),
    ("encoded-private-key", "", encoded("PRIVATE KEY")),
    ("github-token", "", github_token()),
    ("github-token", "", f"github_pat_{noise(22)}_{noise(59)}"),
    ("github-token", "", f"ghs_15368_{JWT}"),
    ("gitlab-token", "", "glpat-" + noise(20)),
    ("gitlab-token", "", f"glpat-{noise(40)}.01.{noise(9)}"),
    ("google-api-key", "", "AIza" + noise(35)),
    ("google-oauth-secret", "", "GOCSPX-" + noise(28)),
    ("google-oauth-token", "", "ya29." + noise(160)),
    ("google-oauth-token", "", "1//0g" + noise(98)),
    ("grafana-token", "", f"glsa_{noise(32)}_{hexes(8)}"),
    ("groq-key", "", "gsk_" + noise(52)),
    ("hugging-face-token", "", "hf_" + noise(34)),
    ("json-web-token", "Bearer ", JWT),
    ("linear-key", "", "lin_api_" + noise(40)),
    ("notion-token", "", "ntn_91472583691" + noise(35)),
    ("nuget-key", "", "oy2" + capitals(43).lower()),
    ("npm-token", "", "npm_" + noise(36)),
    ("openai-key", "", f"sk-proj-{noise(74)}T3BlbkFJ{noise(74, 1)}"),
    ("openai-key", "", f"sk-{noise(20)}T3BlbkFJ{noise(20, 1)}"),
    ("openrouter-key", "", "sk-or-v1-" + hexes(64)),
    ("perplexity-key", "", "pplx-" + noise(48)),
    ("planetscale-token", "", "pscale_pw_" + noise(43)),
    ("postman-key", "", f"PMAK-{hexes(24)}-{hexes(34)}"),
    ("pulumi-token", "", "pul-" + hexes(40)),
    ("pypi-token", "", "pypi-AgEIcHlwaS5vcmc" + noise(150)),
    ("crates-token", "", "cio" + noise(32)),
    ("resend-key", "", f"re_{noise(8)}_{noise(24)}"),
    ("replicate-token", "", "r8_" + noise(37)),
    ("rubygems-key", "", "rubygems_" + hexes(48)),
    ("sendgrid-key", "", f"SG.{noise(22)}.{noise(43)}"),
    ("sentry-token", "", "sntryu_" + hexes(64)),
    ("sentry-token", "", f"sntrys_eyJ{noise(130)}==_{noise(43)}"),
    ("shopify-token", "", "shpat_" + hexes(32)),
    ("slack-token", "", "xoxb-914725836914-7258369147258-" + noise(24)),
    ("slack-token", "", f"xapp-1-{capitals(11)}-9147258369147-{hexes(64)}"),
    ("slack-webhook", f"https://hooks.slack.com/services/T{noise(8)}/B{noise(10)}/", noise(24)),
    ("stripe-key", "", "sk_live_" + noise(99)),
    ("stripe-webhook-secret", "", "whsec_" + noise(32)),
    ("supabase-key", "", f"sb_secret_{noise(22)}_{noise(8)}"),
    ("supabase-key", "", "sbp_" + hexes(40)),
    ("tailscale-key", "", f"tskey-auth-{noise(12)}CNTRL-{noise(32)}"),
    ("vault-token", "", "hvs.CAES" + noise(90)),
    ("vault-token", "", "hvs." + noise(24)),
    ("xai-key", "", "xai-" + noise(80)),
    ("1password-key", "", "A3-" + "-".join(capitals(n) for n in (6, 11, 5, 5, 5))),
    ("adobe-secret", "", "p8e-" + noise(32)),
    ("airtable-token", "", f"pat{noise(14)}.{hexes(64)}"),
    ("alibaba-key", "", "LTAI" + noise(20)),
    ("artifactory-key", "", "AKCp" + noise(69)),
    ("azure-entra-secret", "", f"a.b8Q~{noise(12)}.{noise(9)}~.{noise(7)}"),
    ("bitbucket-password", "", "ATBB" + noise(32)),
    ("brevo-key", "", f"xkeysib-{hexes(64)}-{noise(16)}"),
    ("buildkite-token", "", "bkua_" + hexes(40)),
    ("cerebras-key", "", "csk-" + noise(48).lower()),
    ("circleci-token", "", f"CCIPAT_{noise(22)}_{hexes(40)}"),
    ("clojars-token", "", "CLOJARS_" + hexes(60)),
    ("cloudflare-token", "", "cfut_" + noise(48)),
    ("contentful-token", "", "CFPAT-" + noise(43)),
    ("discord-token", "", f"MTA4{noise(22)}.{noise(6)}.{noise(38)}"),
    ("dropbox-token", "", "sl.u." + noise(400)),
    ("dynatrace-token", "", f"dt0c01.{capitals(24)}.{capitals(64)}"),
    ("facebook-token", "", "EAAM" + noise(180)),
    ("figma-token", "", "figd_" + noise(40)),
    ("fly-token", "", "fm2_" + noise(200)),
    ("heroku-key", "", "HRKU-AA" + noise(58)),
    ("hubspot-token", "", "pat-na1-" + "-".join(hexes(n) for n in (8, 4, 4, 4, 12))),
    ("langsmith-key", "", f"lsv2_pt_{hexes(32)}_{hexes(10)}"),
    ("mailchimp-key", "", hexes(32) + "-us14"),
    ("mailgun-key", "", "key-" + hexes(32)),
    ("mailgun-key", "", f"{hexes(32)}-{hexes(8)}-{hexes(8)}"),
    ("neon-key", "", "napi_" + noise(64)),
    ("netlify-token", "", "nfp_" + noise(36)),
    ("new-relic-key", "", "NRAK-" + capitals(27)),
    ("nvidia-key", "", "nvapi-" + noise(64)),
    ("openshift-token", "", "sha256~" + noise(43)),
    ("pinecone-key", "", f"pcsk_{noise(6)}_{noise(63)}"),
    ("posthog-key", "", "phx_" + noise(47)),
    ("render-key", "", "rnd_" + noise(28)),
    ("sonar-token", "", "squ_" + hexes(40)),
    ("sourcegraph-token", "", f"sgp_{hexes(16)}_{hexes(40)}"),
    ("square-token", "", "sq0csp-" + noise(43)),
    ("teams-webhook", "https://a.webhook.office.com/webhookb2/a@b/IncomingWebhook/", hexes(32)),
    ("telegram-token", "", "7391825064:AA" + noise(33)),
    ("terraform-token", "", f"{noise(14)}.atlasv1.{noise(67)}"),
    ("twilio-key", "", "SK" + hexes(32)),
    ("vercel-token", "", "vcp_" + noise(56)),
    ("wandb-key", "", "wandb_v1_" + noise(77)),
]


def test_every_rule_has_a_sample():
    assert {form[0] for form in (*FORMATS, *UNPREFIXED)} == {rule for rule, _, _ in SAMPLES}


@pytest.mark.parametrize(("rule", "kept", "value"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_a_token_is_masked_whole_wherever_it_stands(rule, kept, value):
    marks = set()
    colours = ["\x1b[32m", r"\u001b[1;31m", r"\x1b[m", r"\033[0m\033[K", r"\\e[1m", "[0m"]
    for before in ["", "+", "-", "12| ", "X='", "a\\n", "t%3D", "\ufeff", "鍵", *colours]:
        data, (secret,) = screen(f"one\r\n{before}{kept}{value}';\r\n".encode())
        assert data.decode() == f"one\r\n{before}{kept}[masked {rule}]';\r\n"
        assert secret[:2] == (rule, 2)
        marks.add(secret.fingerprint)
    assert len(marks) == 1
    for cut in range(len(kept), len(kept + value) + 1):  # as in the heading of a hunk
        found = screen((kept + value)[:cut].encode(), marks).secrets
        assert {secret.rule for secret in found} <= {"named-value"}


@pytest.mark.parametrize(
    "text",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "aws_secret_access_key=" + "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        "ghu_" + PUBLISHED[0].decode(),
        f"AccountKey={PUBLISHED[-1].decode()}{noise(43)}==",
        "ghp_" + "x" * 36,
        "sk-proj-" + "YOUR_KEY_GOES_HERE_" * 3,
        "glpat-" + "is-the-prefix-of-a-personal-token",
        "sk_test_" + noise(24),
        "graph" + github_token(),
        base64.b64encode(b"-----BEGIN CERTIFICATE-----\n" + noise(300).encode()).decode(),
    ],
    ids=range(10),
)
def test_placeholders_and_published_examples_pass(text):
    assert screen(text.encode()) == (text.encode(), ())


@pytest.mark.parametrize(
    "password",
    ["hunter2", "p@ss:w0rd#1", "a%40b%2Fc", "пароль", "$ecr3t", "a{b}9", noise(1500)],
    ids=range(7),
)
@pytest.mark.parametrize("start", ["postgres://app:", "redis://:", "amqp:\\/\\/me@corp:"])
def test_a_password_in_a_url_is_masked(start, password):
    data, _ = screen(f"['{start}{password}@db:5432','me@corp']".encode())
    assert data.decode() == f"['{start}[masked url-password]@db:5432','me@corp']"


@pytest.mark.parametrize(
    "password",
    [
        "password",
        "my_secret",
        "mysecretpassword",
        "PASS",
        "app",
        "${DB_PASS}",
        "$DB_PASS2",
        "{quote(pw)}",
        "%s",
        "%(pw)s",
        "%PW%",
        "#{pw}",
        "<password>",
        "&lt;pw&gt;]",
        "[pw]",
        "***",
        "xxxx",
        "(.+)",
        "8080?to=me",
    ],
)
def test_what_stands_for_a_password_passes(password):
    assert not screen(f"postgres://app:{password}@db/main".encode()).secrets


def test_a_fingerprint_cannot_confirm_a_guessed_password():
    def mark(password):
        return screen(b"redis://app:%b@db" % password).secrets[0].fingerprint

    marks = [mark(b"summer%d" % n) for n in range(20_000)]
    assert 4_000 < len(set(marks)) <= 4_096


def test_a_token_that_is_a_password_is_one_secret_and_can_be_cleared():
    text = f"https://bot:{github_token()}@host/repo".encode()
    (secret,) = screen(text).secrets
    assert secret.rule == "github-token"
    assert screen(text, [secret.fingerprint]) == (text, ())
