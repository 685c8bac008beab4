# The baseline has the same Node and git as Skillgate, with the command already installed.
FROM localhost/skillgate:dev
USER root
RUN npm install --global --ignore-scripts skills@1.7.4
USER 65532
