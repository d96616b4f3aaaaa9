"""Made-up secrets in the spellings that people use. Values come from a seed and are worthless.

Token shapes follow the rules of gitleaks, betterleaks, TruffleHog and Kingfisher. In a shape,
`<a20>` is 20 characters of alphabet `a`. In a spelling, `§` is the value.
"""

import random
import re
import string

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "w": string.ascii_letters + string.digits + "_-",
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_uppercase + "234567",
    "h": "0123456789abcdef",
    "d": string.digits,
    "s": string.ascii_letters + string.digits + "!@#$%^&*",
    "j": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",
}
UUID = "<h8>-<h4>-4<h3>-a<h3>-<h12>"
TOKENS = f"""
    AKIA<u16> ASIA<u16> ABSK<b128> AIza<w35> GOCSPX-<w28> ya29.<w120> LTAI<a20> <a3>8Q~<w34>
    ghp_<a36> gho_<a36> github_pat_<a22>_<a59> glpat-<w20> glrt-<w20> GR1348941<w20> glagent-<w50>
    glcbt-64_<w20> ATATT3xFfGF0<w171>=<u8> ATBB<a32> npm_<a36> pypi-AgEIcHlwaS5vcmc<w90>
    rubygems_<h48> dckr_pat_<w27> AKCp<a69> cmVmd<a59> CLOJARS_<l60> CCIPAT_<a22>_<h40> bkua_<h40>
    squ_<h40> sgp_<h16>_<h40> sk-ant-api03-<w93>AA sk-proj-<w74>T3BlbkFJ<w74> sk-<a20>T3BlbkFJ<a20>
    hf_<a34> gsk_<a52> r8_<a37> pplx-<a48> xai-<a80> nvapi-<w64> lsv2_pt_<h32>_<h10> csk-<l48>
    pcsk_<a6>_<a63> wandb_v1_<a77> 7<d9>:AA<w33> SK<h32> key-<h32> <h32>-<h8>-<h8> <h32>-us14
    xkeysib-<h64>-<a16> SG.<w22>.<w43> HRKU-AA<w58> <a14>.atlasv1.<a67> hvs.CAES<w90> pul-<h40>
    dop_v1_<h64> dapi<h32> fo1_<w43> fm2_<b140> nfp_<a36> vcp_<a56> rnd_<a28> napi_<a64> sbp_<h40>
    cfut_<a40><h8> v1.0-<h24>-<h146> sha256~<w43> tskey-auth-<a12>-<a32> dp.pt.<a43>
    xoxb-<d12>-<d13>-<a24> xoxp-<d12>-<d12>-<d13>-<h32> xapp-1-<u11>-<d13>-<h64> xoxe-1-<u146>
    sk_live_<a24> rk_live_<a99> whsec_<a32> sq0atp-<w22> sq0csp-<w43> shpat_<h32> EAAC<a150>
    NRAK-<u27> <h32>FFFFNRAL glc_eyJ<b100> glsa_<a32>_<h8> eyJrIjoi<a90> dt0c01.<u24>.<u64>
    sntryu_<h64> phx_<a43> PMAK-<h24>-<h34> lin_api_<a40> ntn_<d11><a35> pat<a14>.<h64> figd_<w40>
    pat-na1-{UUID} CFPAT-<w43> sl.<w135> p8e-<a32> A3-<u6>-<u6>-<u5>-<u5>-<u5>-<u5>
    eyJ<a33>.eyJ<a80>.<w43> M<a25>.<w6>.<w38>
"""
AROUND_TOKENS = ["see § for it"]
COLOURS = ["\x1b[32m§\x1b[0m", r"\u001b[1;31m§", r"\x1b[0m§", r"\033[38;5;208m§", r"\e[1m§"]

KEYS = ["<a32>", "<h32>", "<w43>", "<b42>==", "<l24>", UUID, "<h64>", "<a20>"]
AROUND_KEYS = r"""
API_KEY = "§"
api_key: str = "§"
api_token: Optional[str] = '§'
secret_key: SecretStr = SecretStr("§")
client_secret: str = Field(default="§")
app.config["SECRET_KEY"] = "§"
os.environ['SERVICE_TOKEN'] = '§'
key = os.getenv("WEATHER_API_KEY", "§")
t = os.environ.get("AUTH_TOKEN") or "§"
client = Client(account, auth_token="§")
SIGNING_SECRET = (¶    "§"¶)
const apiKey = '§';
const accessToken: string = `§`;
const k = process.env.MAPS_KEY || "§";
const s = process.env.JWT_SECRET ?? '§';
export const refreshToken =¶  "§";
headers: { 'x-api-key': '§' },
clientSecret := "§"
var apiToken string = "§"
var jwtKey = []byte("§")
req.Header.Set("X-Auth-Token", "§")
const API_KEY: &str = "§";
private static final String CONSUMER_SECRET = "§";
builder.setApiKey("§").build();
@Value("${payments.api-key:§}")
val licenseKey: String = "§"
public string SubscriptionKey { get; set; } = "§";
#define DEVICE_TOKEN "§"
static const char api_key[] = "§";
NSString *appSecret = @"§";
'secret' => '§',
define('AUTH_KEY', '§');
config.secret_key_base = '§'
ENV.fetch("HMAC_SECRET") { "§" }
api_key <- "§"
$ApiKey = "§"
export DD_API_KEY=§
: "${DEPLOY_TOKEN:=§}"
TOKEN=${CI_TOKEN:-§}
ENV SERVICE_API_KEY=§
ENV APP_SECRET §
API_TOKEN ?= §
  api_key: §
  - ENCRYPTION_KEY=§
  webhook-secret: "§"  # rotate
  token: >-¶    §
- name: API_TOKEN¶  value: §
- name: CLIENT_SECRET¶  value: "§"
{"name": "API_KEY", "value": "§"}
{¶  "key": "access_token",¶  "value": "§"¶}
{"clientSecret":"§","tenant":"a"}
"source": ["api_key = \"§\"\n"]
"auth": "§"
oauth.client.secret=§
access_token = §
<apiKey>§</apiKey>
<add key="ApiSecret" value="§" />
<string name="maps_api_key">§</string>
<key>API_KEY</key>¶<string>§</string>
variable "api_token" {¶  type    = string¶  default = "§"¶}
deploy --api-key § --yes
deploy --token=§
["run", "--client-secret", "§"]
curl -H "Authorization: Bearer §" https://api.acme.io
curl -H 'X-Api-Key: §' https://api.acme.io
Authorization: Basic §
headers = {"Authorization": "Token §"}
https://api.acme.io/v1?apikey=§&q=1
https://a.blob.core.windows.net/c?sv=2022-11-02&sig=§
https://b.s3.amazonaws.com/k?X-Amz-Expires=60&X-Amz-Signature=§
Endpoint=https://a.azconfig.io;Id=a1;Secret=§
"""

PASSWORDS = ["<s16>", "<a14>", "Winter<d4>!", "Tr0ub4dor&<d2>", "c0rrectH<d1>rse", "Blue#Fox_<d2>"]
AROUND_PASSWORDS = r"""
password = "§"
DB_PASSWORD = '§'
connect(host="db", user="app", passwd="§")
def connect(password: str = "§"):
settings["smtp_pass"] = "§"
pw = os.getenv("PGPASSWORD", "§")
requests.get(url, auth=("deploy", "§"))
server.login("ops@acme.io", "§")
if (password === "§") {
{ user: 'app', pass: '§' }
String dbPwd = "§";
dataSource.setPassword("§");
props.put("password", "§");
DriverManager.getConnection(url, "app", "§");
new NetworkCredential("app", "§");
$db_pass = '§';
const char* wifiPassword = "§";
storePassword '§'
dsn := "app:§@tcp(db:3306)/main"
    password: §
    POSTGRES_PASSWORD: '§'
      - MYSQL_ROOT_PASSWORD=§
- name: DB_PASSWORD¶  value: "§"
ansible_become_pass: §
spring.datasource.password=§
password = §
passphrase = "§"
"Password": "§",
<password>§</password>
<property name="password" value="§"/>
<Resource username="app" password="§"/>
  master_password = "§"
ENV ADMIN_PASSWORD=§
export PGPASSWORD='§'
set DB_PASS=§
requirepass §
machine api.acme.io login app password §
mysql -u root -p§ main
sshpass -p '§' ssh app@host
docker login -u app -p § registry.acme.io
tool --password §
curl -u deploy:§ https://acme.io
curl --user "deploy:§" https://acme.io
CREATE USER app WITH PASSWORD '§';
CREATE USER 'app'@'%' IDENTIFIED BY '§';
Server=db;Database=main;User Id=sa;Password=§;Encrypt=true
"Driver={ODBC};Uid=sa;Pwd=§;"
jdbc:postgresql://db/main?user=app&password=§&ssl=true
jdbc:sqlserver://db:1433;user=sa;password=§
host=db user=app password=§ dbname=main
amqp://app:§@queue.internal/
$p = ConvertTo-SecureString "§" -AsPlainText
page.locator("#password").fill("§")
store.load(stream, "§".toCharArray());
oracledb.connect("app/§@db/main")
"""

AROUND_AWS = r"""
aws_secret_access_key = §
AWS_SECRET_KEY="§"
"SecretAccessKey": "§"
secret_key = "§"
awsSecret: '§'
aws configure set aws_secret_access_key §
fs.s3a.secret.key=§
<name>fs.s3a.secret.key</name>¶<value>§</value>
new BasicAWSCredentials(id, "§")
os.environ["AWS_SECRET_ACCESS_KEY"] = "§"
aws_secret_access_key: str = "§"
app,AKIA<u16>,§
"""


def _lines(text):
    return [line.replace("¶", "\n") for line in text.strip("\n").split("\n")]


GROUPS = {
    "Token formats": (AROUND_TOKENS, TOKENS.split()),
    "Tokens after a colour code": (COLOURS, ["ghp_<a36>"]),
    "Named keys and tokens": (_lines(AROUND_KEYS), KEYS),
    "Passwords": (_lines(AROUND_PASSWORDS), PASSWORDS),
    "Passwords of plain words": (
        ['password = "§"', "pw: '§',", 'req.SetBasicAuth("app", "§")'],
        ["lemonsandlanterns", "quiet-otter-paints", "lighthouse4anna"],
    ),
    "AWS secret keys": (_lines(AROUND_AWS), ["<b40>"]),
    "Django keys": (["SECRET_KEY = '§'", "SECRET_KEY=§"], ["<j50>", "django-insecure-<j50>"]),
}


def samples(seed):
    """Each spelling with each value of its group: the group, the text and the value."""
    chance = random.Random(seed)

    def filled(shape):
        def noise(part):
            return "".join(chance.choices(ALPHABETS[part[1]], k=int(part[2])))

        return re.sub(r"<([a-z])(\d+)>", noise, shape)

    for group, (spellings, shapes) in GROUPS.items():
        for spelling in spellings:
            for value in map(filled, shapes):
                yield group, filled(spelling).replace("§", value) + "\n", value
