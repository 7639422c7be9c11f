FROM python:3.13-slim
COPY . /src
RUN pip install --no-cache-dir "/src[web]" && useradd --uid 1000 clew && install -d -o clew /data
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8040
CMD ["clew", "serve", "--host", "0.0.0.0"]
