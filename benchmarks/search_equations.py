"""Equations for `search.py`: the right side | true values | the range of x, and its spacing."""

# Those that the search was developed on.
TUNED = """
min(max(a + b*x, lo), hi) | a=-40 b=2.5 lo=10 hi=90 | 0 80
lo + (hi - lo)*min(max((x - t0)/(t1 - t0), 0), 1) | lo=20 hi=180 t0=300 t1=420 | 0 1000
min(a*x, cap) | a=0.004 cap=2.2 | 0 1500
max(a - b*x, floor) | a=900 b=31 floor=120 | 0 40
c + h*max(1 - abs(x - m)/w, 0) | c=3 h=12 m=540 w=25 | 400 700
min(a + b*x, c + d*x) | a=1 b=0.03 c=9 d=-0.01 | 0 500
a + b*max(x - p, 0) + c*max(x - q, 0) | a=5 b=2 p=1975 c=-3 q=2001 | 1950 2020
min(max(A*sin(w*x + p), -L), L) | A=5 w=314 p=0.4 L=3.3 | 0 0.06
A*(1 - exp(-k*max(x - lag, 0))) | A=80 k=0.02 lag=45 | 0 300
P*min(max((x^3 - u^3)/(v^3 - u^3), 0), 1) | P=2000 u=3.5 v=12 | 0 22
h*max(min(min((x - a)/r, (b - x)/f), 1), 0) | h=7 a=20 r=10 b=85 f=25 | 0 100
M*max(1 - x/Tc, 0)^beta | M=1.7e6 Tc=1043 beta=0.36 | 300 1200
min(V*x/(K + x), J) - R | V=60 K=400 J=28 R=1.5 | 20 1200
h*sqrt(max(1 - ((x - m)/r)^2, 0)) | h=3 m=12 r=4 | 0 30
max(a*exp(-k*x), q) | a=1e4 k=0.3 q=900 | 0 20
min(a*x^n, top) | a=0.02 n=1.7 top=40 | 1 150
min(max(a + b*x, lo), hi) | a=-4000 b=2 lo=10 hi=40 | 1990 2040
min(max(a + b*x, lo), hi) | a=900 b=-12 lo=10 hi=90 | 0 100
min(max(a*x + b, 0), top) | a=3e-4 b=-0.21 top=0.02 | 0 1000
lo + (hi - lo)*min(max((x - t0)/w, 0), 1) | lo=180 hi=20 t0=2011 w=2 | 1990 2020
c + h*min(max((x - t0)/w, 0), 1) | c=1 h=3 t0=1.70005e9 w=8000 | 1.7e9 1.7001e9
min(hi, max(lo, lo + s*(x - t0))) | hi=5000 lo=4200 s=90 t0=61 | 0 80
min(hi, max(lo, s*(x - t0))) | hi=0.005 lo=0.002 s=4e-4 t0=300 | 273 373
max(lo, min(hi, hi - s*(x - t0))) | hi=-20 lo=-65 s=9000 t0=0.012 | 0 0.05
c + s*min(max(x, a), b) | c=-300 s=4 a=88 b=96 | 0 100
max(0, min(P, k*(x - u)^3)) | P=3000 k=4 u=3 | 0 25
min(a*exp(k*x), cap) | a=2 k=0.4 cap=5e4 | 0 60
max(A*sin(2*pi*f*x + p), 0) + c | A=4 f=50 p=1 c=0.2 | 0 0.1
max(A*cos(2*pi*(x - m)/24) + c, 0) | A=900 m=13 c=-200 | 0 72
min(A*exp(-((x - m)/s)^2), top) + c | A=2e5 m=512 s=6 top=65535 c=900 | 450 600
max(max(a + b*x, c + d*x), e + f*x) | a=50 b=-3 c=10 d=0.1 e=-150 f=2 | 0 100
min(min(a*x, q), w*(k - x)) | a=100 q=2000 w=25 k=150 | 1 148
b + h*max(0, min(1, min((x - t1)/r, (t2 - x)/r))) | b=7 h=-2 t1=2458001.2 r=0.05 t2=2458001.5 | 2458001 2458002
max(a*(x - t), 0)^n + c | a=0.3 t=620 n=2 c=4 | 500 700
"""

# Python functions, most of which cannot be recorded as an equation.
FUNCTIONS = """
where(x < t, a + b*x, a + b*t) | a=2 b=0.3 t=45 | 0 100
where(x > t, A*(1 - exp(-(x - t)/tau)), 0) + c | A=5 t=0.002 tau=0.001 c=1 | 0 0.01
where(x > Tc, 0, M*(1 - x/Tc)^b) | M=50 Tc=630 b=0.4 | 300 700
clip(a + b*x, lo, hi) | a=-40 b=2.5 lo=10 hi=90 | 0 80
lo + h*special.expit((x - m)/s) | lo=3 h=40 m=330 s=4 | 290 370
h*special.ndtr((log(x) - m)/s) | h=100 m=5 s=0.6 | 10 2000 log
A*special.voigt_profile(x - m, s, g) + c | A=300 m=656.3 s=0.05 g=0.04 c=20 | 655.5 657
A*special.j0(k*x) + c | A=3 k=0.9 c=0.5 | 0 20
A*(2*special.j1(k*x)/(k*x))^2 | A=900 k=2500 | 1e-5 4e-3
A*special.gammainc(n, x/s) | A=250 n=3.5 s=12 | 1 150
A*x^(n - 1)*exp(-x/s)/special.gamma(n)/s^n | A=1000 n=4 s=30 | 1 400
Q*special.exp1(u/x) | Q=0.8 u=40 | 10 1e5 log
A*special.erfcx(k*sqrt(x)) | A=2e-5 k=0.7 | 0.01 50 log
A*special.k0(x/L) + c | A=12 L=150 c=2 | 5 600
A*special.betainc(a, b, x) | A=90 a=2.5 b=6 | 0.01 0.99
A*special.i0e(x/s) + c | A=5 s=0.003 c=1 | 0 0.05
A*real(special.wofz((x - m + 1j*g)/s)) + c | A=8 m=1332 g=2 s=3 c=1 | 1300 1360
A*sinc((x - m)/w)^2 + c | A=40 m=0.012 w=0.003 c=2 | 0 0.03
"""

# Not used in developing the search. One that is used to change it moves to the first list.
UNSEEN = """
A*exp(-Ea/(8.314*x)) | A=2e9 Ea=65000 | 290 360
eta*exp(B/(x - T0)) | eta=0.003 B=900 T0=160 | 260 400
10^(A - B/(C + x)) | A=8.07 B=1730 C=233 | 1 100
a/x^5/expm1(b/x) | a=3.7e-16 b=2.5e-6 | 2e-7 3e-6
Is*expm1(x/(n*0.02585)) | Is=2e-12 n=1.6 | 0.4 0.75
IL - I0*expm1(x/a) - x/R | IL=8.2 I0=3e-9 a=1.7 R=150 | 0 37
4*eps*((s/x)^12 - (s/x)^6) | eps=1.65e-21 s=3.4e-10 | 3.3e-10 8e-10
D*(1 - exp(-a*(x - r)))^2 + E | D=4.7 a=1.9 r=0.74 E=-31.7 | 0.45 3
1.5*B*((V/x)^(7/3) - (V/x)^(5/3))*(1 + 0.75*(Bp - 4)*((V/x)^(2/3) - 1)) | B=160 V=74.7 Bp=4.4 | 50 74
A*(q*G/2 + x - E)^2/((G/2)^2 + (x - E)^2) + c | A=2 q=-2.7 G=0.04 E=60.1 c=1 | 59.8 60.4
A/sqrt((w^2 - x^2)^2 + (g*x)^2) | A=4e6 w=2100 g=130 | 1000 3500
ei + de/(1 + (x*tau)^2) | ei=5 de=73 tau=8e-12 | 1e9 1e13 log
ei + (e0 - ei)*(1 + (lam*x)^2)^((n - 1)/2) | ei=0.05 e0=12 lam=3 n=0.4 | 0.01 1000 log
t0 + K*x^n | t0=14 K=3.2 n=0.45 | 0.1 500 log
Ms*(1/tanh(x/a) - a/x) + chi*x | Ms=4e5 a=12000 chi=0.1 | 500 3e5
C/(x - theta) + c | C=1.9 theta=-35 c=0.0004 | 10 300
3*R*(T/x)^2*exp(T/x)/expm1(T/x)^2 | R=8.3 T=1320 | 150 1500
E0 - a*x^2/(x + b) | E0=1.519 a=5.4e-4 b=204 | 4 600
A/(exp((x - mu)/kT) + 1) + c | A=1500 mu=16.85 kT=0.026 c=40 | 16.6 17.1
sqrt(1 + B*x^2/(x^2 - C)) | B=1.1 C=0.009 | 0.3 1.6
A*exp(-(x/tau)^beta) + c | A=0.9 tau=3e-4 beta=0.6 c=1 | 1e-6 0.1 log
1/N/(1 + x/tD)/sqrt(1 + x/(25*tD)) + c | N=4 tD=2e-4 c=1 | 1e-6 1 log
M*(1 - 2*f*exp(-x/T1)) | M=3200 f=0.95 T1=850 | 20 5000 log
A*exp(-(x/T)^2)*cos(2*pi*f*x + p) + c | A=0.45 T=2e-6 f=2.4e6 p=0.3 c=0.5 | 0 4e-6
O^2/(O^2 + (x - f)^2)*sin(pi*sqrt(O^2 + (x - f)^2)*0.01)^2 | O=45 f=30 | -300 300
q*C*x/((1 - x)*(1 + (C - 1)*x)) | q=45 C=110 | 0.01 0.6
q*b*x/(1 + (b*x)^t)^(1/t) | q=6 b=0.04 t=0.55 | 1 2000 log
q*exp(-(K*log(1 + 1/x))^2) | q=120 K=0.4 | 0.01 10 log
A + B/x + C*x | A=0.01 B=0.02 C=0.004 | 0.3 12
1 - exp(-(k*(x - t0))^n) | k=0.004 t0=20 n=2.6 | 40 700
(lo + hi*10^(x - pK))/(1 + 10^(x - pK)) | lo=0.12 hi=0.86 pK=7.2 | 4 10
F*((P + x + K) - sqrt((P + x + K)^2 - 4*P*x))/(2*P) | F=2500 P=5e-7 K=1e-7 | 1e-8 3e-6
(fn + fu*exp(-(G - m*x)/2.48))/(1 + exp(-(G - m*x)/2.48)) | fn=900 fu=200 G=28 m=7 | 0 8
log(kf*exp(-mf*x) + ku*exp(mu*x)) | kf=300 mf=1.8 ku=0.002 mu=0.9 | 0 8
v*x + (v0 - v)*(1 - exp(-k*x))/k | v=0.02 v0=0.5 k=0.03 | 0 300
b + (t1 - b)/(1 + 10^(p - x)) + t2/(1 + 10^(q - x)) | b=5 t1=45 p=-9 t2=55 q=-6 | -11 -4
c + (d - c + f*x)/(1 + (x/e)^b) | c=2 d=20 f=9 e=2 b=2.2 | 0.01 100 log
exp(-a*x - b*x^2) | a=0.25 b=0.035 | 0 10
L*(1 - exp(-K*(x - t0)))^3 | L=8200 K=0.18 t0=-0.6 | 1 25
K/(1 + nu*exp(-r*(x - m)))^(1/nu) | K=80000 nu=0.4 r=0.12 m=55 | 0 140
a*x*exp(-b*x) | a=6 b=2e-5 | 1000 200000
a*x/(1 + (x/K)^c) | a=4 K=3000 c=2.3 | 100 15000
P*(1 - exp(-a*x/P))*exp(-b*x/P) | P=12 a=0.08 b=0.005 | 5 2000
(p*x + A - sqrt((p*x + A)^2 - 4*th*p*x*A))/(2*th) - R | p=0.05 A=24 th=0.8 R=1.3 | 0 2000
a*x*(x - T0)*sqrt(Tm - x) | a=2e-4 T0=11 Tm=38 | 12 37
(b*(x - Tn)*(1 - exp(c*(x - Tx))))^2 | b=0.03 Tn=277 c=0.25 Tx=320 | 280 319
a*x^b*exp(-c*x) | a=14 b=0.25 c=0.004 | 5 305
tr + (ts - tr)/(1 + (a*x)^n)^(1 - 1/n) | tr=0.07 ts=0.43 a=0.036 n=1.56 | 1 15000 log
fc + (f0 - fc)*exp(-k*x) | fc=12 f0=76 k=0.0011 | 0 5400
C/2*erfc((30 - v*x)/(2*sqrt(D*x))) | C=50 v=0.8 D=1.1 | 5 90
K/(x + c)^p | K=240 c=0.05 p=1.1 | 0.01 100 log
q/(1 + b*D*x)^(1/b) | q=1200 b=0.7 D=0.004 | 0 3000
u/0.41*log((x - d)/z) | u=0.5 d=12 z=1.4 | 18 80
n + s*(1 - exp(-(x/r)^2)) | n=0.1 s=0.8 r=450 | 20 1500
I*exp(-b*((x/Re)^(1/4) - 1)) + sky | I=120 b=7.67 Re=14 sky=30 | 1 60
p*(x/L)^a*exp(-x/L) | p=0.005 L=2e10 a=-0.25 | 1e9 1e11 log
sqrt(v^2*(1 - r/x*arctan(x/r))) | v=190 r=2.8 | 0.3 30
F*((x - t0)^2/tE^2 + u^2 + 2)/sqrt(((x - t0)^2/tE^2 + u^2)*((x - t0)^2/tE^2 + u^2 + 4)) | F=300 t0=2455400 tE=22 u=0.2 | 2455340 2455470
b0 + b1*(1 - exp(-x/t))/(x/t) + b2*((1 - exp(-x/t))/(x/t) - exp(-x/t)) | b0=4.5 b1=-2.5 b2=3 t=1.8 | 0.25 30
m*(p + q)^2/p*exp(-(p + q)*x)/(1 + q/p*exp(-(p + q)*x))^2 | m=5e7 p=0.015 q=0.4 | 0 25
a + b*(r*(x - m) + sqrt((x - m)^2 + s^2)) | a=0.02 b=0.15 r=-0.5 m=0.05 s=0.12 | -0.6 0.5
A + B*c^x | A=5e-4 B=3e-5 c=1.1 | 20 95
g + (1 - g - l)*(1 - exp(-(x/a)^b)) | g=0.5 l=0.03 a=0.02 b=3 | 0.003 0.08 log
G*(x - E)/(1 + exp(-(x - V)/k)) | G=12 E=55 V=-28 k=6 | -80 60
D*sin(C*arctan(B*x - E*(B*x - arctan(B*x)))) | D=4200 C=1.6 B=11 E=0.4 | -0.4 0.4
s0 + Q*(1 - exp(-b*x)) + H*x | s0=310 Q=140 b=35 H=400 | 0 0.25
min(E*x, sy + H*(x - sy/E)) | E=2e5 sy=350 H=4000 | 0 0.01
min(vf*x, w*(kj - x)) | vf=105 w=18 kj=140 | 2 135
max(min(g*(x - o), top), -top) | g=45 o=0.03 top=13.5 | -1 1
base + h*max(Tb - x, 0) + c*max(x - Tc, 0) | base=300 h=22 Tb=14 c=35 Tc=22 | -8 36
"""
