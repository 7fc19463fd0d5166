"""Model-labelled texts for the masker. What must go stands between ⟦ and ⟧.

Every value is made up or a published example. A ¦ cuts a key in two, so that no scanner takes this file for a leak.
"""

PERSONAL_BY_KIND = {
    "phone": """
call ⟦07700 900123⟧
appelez le ⟦06 12 34 56 78⟧
call me on ⟦4155552671⟧
call ⟦(415)5552671⟧
phone ⟦13812345678⟧
⟦020 7946 0958⟧ is the office
I am on ⟦07911 123456⟧ after six
⟦06.12.34.56.78⟧
Tel.: ⟦030/12345678⟧
Sie erreichen mich unter ⟦0171 2345678⟧.
Meine Handynummer ist ⟦01712345678⟧
⟦+49 (0)30 901820⟧
⟦0044 20 7946 0958⟧
⟦0033612345678⟧
⟦+91 98765 43210⟧
⟦98765 43210⟧
mobile ⟦9912345678⟧
⟦(11) 91234-5678⟧
⟦+55 11 91234-5678⟧
⟦8 (912) 345-67-89⟧
мой телефон ⟦89123456789⟧
⟦+7 912 345-67-89⟧
⟦090-1234-5678⟧までお願いします
電話は⟦03-1234-5678⟧です
我的手机号是⟦13812345678⟧
⟦138 1234 5678⟧
⟦0412 345 678⟧
⟦(02) 9876 5432⟧
mi móvil es ⟦612 345 678⟧
⟦612 34 56 78⟧
chiamami al ⟦347 1234567⟧
⟦06-12345678⟧
⟦+65 9123 4567⟧
⟦+45 20 12 34 56⟧
WhatsApp: ⟦9123 4567⟧
call ⟦555-0142⟧ tonight
⟦0532 123 45 67⟧
⟦0812-3456-7890⟧
⟦1-800-555-0199⟧
{"homePhone": "⟦4155552671⟧"}
{"phone_number": ⟦4155552671⟧}
⟦4155552671⟧ is my number
tel:⟦+14155552671⟧
예약 ⟦010-2345-6789⟧
{"user_id": "⟦415-555-2671⟧"}
⟦011 44 20 7946 0958⟧
user_⟦01012345678⟧
주문 취소하려고요 ⟦010-2345-6789⟧
about my order, call ⟦415 555 2671⟧
⟦+234 802 123 4567⟧
⟦+971 50 123 4567⟧
⟦079 123 45 67⟧
Phone: ⟦415.555.2671⟧ ext. 12
""",
    "iban": """
IBAN ⟦DE89 3704 0044 0532 0130 00⟧
⟦GB82WEST12345698765432⟧
pay ⟦FR14 2004 1010 0505 0001 3M02 606⟧ BY FRIDAY
⟦NL91 ABNA 0417 1643 00⟧.
⟦ES91-2100-0418-4502-0005-1332⟧
⟦de89370400440532013000⟧
⟦IT60X0542811101000000123456⟧
⟦NO93 8601 1117 947⟧
⟦CH93 0076 2011 6238 5295 7⟧
⟦BE68 5390 0754 7034⟧
""",
    "account": """
계좌 ⟦110-123-456789⟧
국민은행 ⟦123456-01-123456⟧으로 보내주세요
카카오뱅크 ⟦3333-01-1234567⟧
account number ⟦31926819⟧
sort code ⟦60-16-13⟧
Acct # ⟦000123456789⟧
Kontonummer: ⟦532013000⟧
IBAN ⟦DE12 3704 0044 0532 0130 01⟧
口座番号 ⟦1234567⟧
""",
    "national_id": """
SSN ⟦078-05-1120⟧
⟦536-90-4399⟧
my social security number is ⟦536904399⟧
⟦390.533.447-05⟧
CPF ⟦39053344705⟧
⟦12345678Z⟧
NIE ⟦X1234567L⟧
⟦RCCMNL83S18D969H⟧
⟦AB 12 34 56 C⟧
NI number ⟦QQ123456C⟧
⟦11010519491231002X⟧
⟦2341 2341 2346⟧
Aadhaar: ⟦1234 5678 9012⟧
⟦2 95 10 99 126 111 93⟧
BSN ⟦111222333⟧
PESEL ⟦44051401359⟧
⟦880320-0016⟧
⟦131052-308T⟧
SIN ⟦046 454 286⟧
passport no. ⟦M12345678⟧
Reisepass ⟦C01X00T47⟧
여권번호 ⟦M123A4567⟧
운전면허 ⟦11-12-345678-90⟧
⟦S1234567D⟧
⟦BOXW310820HNERXN09⟧
PAN ⟦ACUPA7085R⟧
⟦756.9217.0769.85⟧
driver's license ⟦D1234567⟧
マイナンバーは⟦1234 5678 9018⟧
NHS number ⟦943 476 5919⟧
Steuer-ID: ⟦36 574 261 809⟧
""",
    "resident_number": """
⟦990101-1234567⟧
⟦050505-3123456⟧
⟦850315 2345678⟧
""",
    "card": """
⟦378282246310005⟧
⟦6011 1111 1111 1117⟧ 12/27
card number ⟦4111 1111 1111 1112⟧
Visa ⟦4222222222222⟧
⟦3530111333300000⟧
""",
    "ip_address": """
from ⟦203.0.113.42⟧
⟦198.51.100.7⟧:8080
http://⟦192.168.1.23⟧/admin
⟦2001:db8:85a3::8a2e:370:7334⟧
[⟦2001:0db8:85a3:0000:0000:8a2e:0370:7334⟧]:443
⟦fe80::1ff:fe23:4567:890a⟧%eth0
ssh root@⟦10.20.30.41⟧.
""",
    "email": """
⟦иван@example.org⟧
⟦иван@пример.рф⟧
⟦josé@münchen.de⟧
⟦田中@example.jp⟧
<⟦a.b+c@mail.example.co.uk⟧>
⟦jane [at] example [dot] com⟧
""",
    "key": r"""
{"Authorization": "Basic ⟦dXNlcjpw¦YXNzd29yZDE=⟧"}
authorization: bearer ⟦abc123¦def456⟧
-H 'Authorization: Token ⟦9944b09199c62bcf¦9418ad846dd0e4bb⟧'
Proxy-Authorization: Negotiate ⟦YIIGhgYGKwYB¦BQUCoIIGejCC⟧
Authorization: ⟦a8f5f167f44f¦4964e6c998de⟧
Authorization: Digest username="bob", response="⟦6629fae49393a053¦97450978507c4ef1⟧"
Authorization: AWS4-HMAC-SHA256 SignedHeaders=host, Signature=⟦fe5f80f77d5fa3be¦ca038a248ff027d0⟧
headers["Authorization"] = "ApiKey ⟦VnVhQ2ZHY0JD¦ZGJrUW0⟧"
[{"name": "Authorization", "value": "Basic ⟦YTpi¦Yw==⟧"}]
HTTP_AUTHORIZATION=Bearer ⟦mF_9.B5f¦-4.1JqM⟧
Cookie: sessionid=⟦0011223344556677¦8899aabbccddeeff⟧
Cookie: theme=dark; sid=⟦s%3Aabc¦DEF123.xyz⟧; lang=en
Set-Cookie: id=⟦a3fWa9¦x81⟧; Path=/; HttpOnly
{"cookie": "a=1; token=⟦zzTop¦12345⟧"}
JSESSIONID=⟦1A530637289A¦03B07199A44E⟧
password: ⟦correcthorse⟧
password: ⟦correct horse battery staple⟧
"password": "⟦Tr0ub4&dor3xyz⟧"
"password": "⟦two words\" and\nmore⟧"
{"password": ⟦83920174⟧}
{'passwd': '⟦it is-a s3cret⟧'}
비밀번호: ⟦Hunter2!x⟧
비밀번호는 ⟦qwer1234!⟧입니다
my password is ⟦hunter2⟧
the password for admin is ⟦S3cure#Pw⟧
I changed my password to "⟦blue moon⟧"
Passwort: ⟦Geheim123⟧
mot de passe : ⟦Soleil2024⟧
пароль: ⟦привет123⟧
密码：⟦abc12345⟧
DB_PASSWORD=⟦p@ss(w0rd),x<y⟧
PGPASSWORD=⟦swordfish⟧ psql
Server=db;Uid=sa;Pwd=⟦Xy7!kkq⟧;Database=x
--password ⟦s3cr3tpw⟧
mysql -u root -p⟦S3cretPw⟧ shop
curl -u admin:⟦hunter22⟧ localhost
<password>⟦opensesame⟧</password>
IDENTIFIED BY '⟦tiger⟧';
**Password:** ⟦Winter2026!⟧
redis://:⟦not-a-real-one⟧@cache:6379/0
postgres://app:⟦p@ss:w0rd⟧@db.example.com/app
my PIN is ⟦4821⟧
cvv: ⟦737⟧
password is ⟦correcthorsebattery⟧
secret=⟦topsecretvalue⟧
"cookies": {"sessionid": "⟦8f14e45f¦ceea167a5a36⟧"}
client_secret=⟦my-very-own-value⟧
aws_secret_access_key = ⟦wJalrXUtnFEMI/K7MDENG¦/bPxRfiCYEXAMPLEKEY⟧
X-Api-Key: ⟦7c9e6679-7425-40de¦-944b-e07fc1f90ae7⟧
STRIPE_KEY=⟦a1b2c3d4¦e5f6a7b8c9d0⟧
?sv=2022&sig=⟦Zx8%2BqLm3¦Rt9vWk2Yp%3D⟧&se=1
AccountKey=⟦Eby8vdM02xNOcqFl¦qUwJPLlmEtlCDXJ1==⟧;
my api key is ⟦f3a9c1d7e5¦b2f8a6c4d0⟧
xox¦b-⟦1234567890-1234567890-¦AbCdEfGhIjKlMnOp⟧
S¦G.⟦ngeVfQFYQlKU0ufo8x5d1A¦.TwL2iGABf9DHoTf09kqeF8tAmbihYzrn⟧
110201543:A¦A⟦HdqTcvCH1vGWJxfSeo¦fSAs0K5PALDsaw⟧
https://hooks.sla¦ck.com/services/⟦T024BE7LD/B01ABCD¦/x8Kq2LmN9pRs4TuV⟧
⟦-----BEGIN RSA PRIV¦ATE KEY-----\nMIIEowIBAAKCAQEA7bq9\nZk3+Qw/8xT1=\n-----END RSA PRIV¦ATE KEY-----⟧
⟦-----BEGIN OPENSSH PRIV¦ATE KEY----- b3BlbnNzaC1rZXktdjEAAAAA⟧ and so on
""",
}
HARMLESS_LINES = """
order 2026-1105-0001-0042
invoice INV-0123456789
logo@2x.png
amount +1234567890.50
sizes 256 512 1024
token: refund_policy_v2
bearer responsibilities apply
EAN 8801043014809
8801043014809
4006381333931
ISBN 978-3-16-148410-0
ISBN 0-306-40615-2
ISBN 0306406152
UPC 036000291452
Order #112-1234567-1234567
order number 4155552671
주문번호 0123456789
송장번호 6012-3456-7890
tracking 1Z999AA10123456784
9400 1118 9922 3344 5566 77
RR123456785GB
SKU 123-456-7890
part no. 123-45-6789
call about order 123456789
the call lasted 1234567 ms
this phone costs 1299000
account balance: 12345678
account created 1793613600
{"account_id": 12345678, "tool_call_id": "call_123456789"}
contact us between 2026-11-02 and 2026-11-09
call on 02.11.2026
02.11.2026 10:30
01/02/2026
1793613600
1793613600123456789
1 234 567 890
1.234.567,89 €
population 612 345 678
+1 000 000
+37.7749295, -122.4194155
+12.5%
UTC+09:00
128 256 512 1024
100-200-3000
version 1.2.3.4
v10.0.19041.1
Chrome/120.0.0.0
numpy==1.26.4.1
section 3.2.1.4
127.0.0.1:8000
0.0.0.0
255.255.255.0
10.0.0.0/8
1.3.6.1.4.1.311
std::vector<int> a[1::2]
12:34:56
da39a3ee5e6b4b0d3255bfef95601890afd80709
550e8400-e29b-41d4-a716-446655440000
CVE-2021-44228
10.1000/182 and arXiv:2301.01234
94103-1234
I forgot my password, how do I reset it?
Password: must be at least 8 characters
Forgot password: click the link below
The password is incorrect.
Your password is case-sensitive
the password is 12 characters long
password: ********
password: <your password>
password=${DB_PASSWORD}
"password": null
"password": ""
{"password": {"type": "string"}}
{"password": "Password is required"}
password = os.environ["DB_PASSWORD"]
password = getpass()
def login(user: str, password: str):
["username", "password", "email"]
비밀번호: 8자 이상
비밀번호는 8~20자입니다
password_min_length=12
api_key=YOUR_API_KEY
api_key: "sk-..."
sk-xxxxxxxxxxxxxxxxxxxxxxxx
Authorization: Bearer <token>
Authorization: Bearer $TOKEN
Authorization: Bearer YOUR_ACCESS_TOKEN
Authorization: required for all endpoints
Prior authorization: approved
Cookie: chocolate chip
Cookie: theme=dark
max_tokens=4096, "total_tokens": 123456789
"eos_token": "<|endoftext|>"
token = tokenizer.encode(text)
The secret: consistency
tests pass: 1234
first pass: tokenization
bypass=enabled1
pwd: /home/app/src
cache_key=9f8e7d6c5b4a39281706
"sessionId": "6df0e334-e13f-45b7-88af-824809cf3a16"
ASIA-PACIFIC-REGION ASIAPACIFIC_SALES_2026
hf_hub_download_with_retry_v2
git@github.com:org/repo.git
@types/node@20.1.0
postgres://user:<password>@host/db
http://localhost:8080/a@b
-----BEGIN PUBLIC KEY----- MIIBIjANBgkqhkiG9w0B -----END PUBLIC KEY-----
The file starts with -----BEGIN PRIV¦ATE KEY----- and a blank line
Basic understanding of SQL
call stack 1234567
ZIP 02134-1234
pkg@1.2.3-beta.rc
api_key=api_key
my password is compromised
credit card limit 5000000
"""


def _lines(block):
    return block.replace("¦", "").strip().split("\n")


MARKED = [(kind, line) for kind, block in PERSONAL_BY_KIND.items() for line in _lines(block)]
# Each one's kind, the text before the value, the value, and the text after it.
IN_CONTEXT = [(kind, *line.replace("⟧", "⟦").split("⟦")) for kind, line in MARKED]
LOOK_ALIKES = _lines(HARMLESS_LINES)
