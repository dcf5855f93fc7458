# docker build -t model . && docker run -p 127.0.0.1:8000:8000 model
FROM python:$python-slim
LABEL foldwise.digest="$digest" foldwise.run="$run"
COPY requirements.txt /tmp/
RUN pip install --no-cache-dir -r /tmp/requirements.txt
COPY $wheel /tmp/
RUN pip install --no-cache-dir --no-deps /tmp/$wheel && useradd --create-home model
USER model
ENV OPENBLAS_NUM_THREADS=1
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
CMD ["python", "-m", "foldwise_model", "--host", "0.0.0.0"]
