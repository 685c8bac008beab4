import { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import { X509CertificateGenerator } from '@peculiar/x509';

export interface Identity {
  key: string;
  cert: string;
  fingerprint: string;
}

/** A key that lives only in this process. Pods know it by its fingerprint, so its names and dates mean nothing. */
export async function createIdentity(): Promise<Identity> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const certificate = await X509CertificateGenerator.createSelfSigned(
    { name: 'CN=skillgate', keys, signingAlgorithm: algorithm },
    webcrypto,
  );
  const cert = certificate.toString('pem');
  return {
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    cert,
    fingerprint: new X509Certificate(cert).fingerprint256,
  };
}
