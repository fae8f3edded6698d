FROM debian:bookworm-slim AS build
WORKDIR /source
COPY scripts/set-up scripts/
RUN scripts/set-up build
COPY . .
RUN make -j"$(nproc)" image-root

FROM scratch
COPY --from=build /source/build/image-root/ /
USER 65532:65532
WORKDIR /job
ENV PATH=/usr/local/bin:/usr/bin
ENTRYPOINT ["/usr/local/bin/stint"]
