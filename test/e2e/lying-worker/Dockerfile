FROM localhost/skillgate:dev
COPY --chmod=755 skillgate.js /opt/skillgate/dist/skillgate.js
