import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { ProblemError } from '#contracts';
import { Config } from './config.ts';

const CIPHER = 'aes-256-gcm';

/** Encrypts other systems' credentials, so that a copy of the database does not reveal them. */
@Injectable()
export class Cipher {
  constructor(private readonly config: Config) {}

  seal(secret: string): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.key(), nonce);
    const sealed = Buffer.concat([cipher.update(secret), cipher.final()]);
    return [nonce, cipher.getAuthTag(), sealed].map((part) => part.toString('base64url')).join('.');
  }

  open(text: string): string {
    const [nonce, tag, sealed] = text.split('.').map((part) => Buffer.from(part, 'base64url')) as [
      Buffer,
      Buffer,
      Buffer,
    ];
    const decipher = createDecipheriv(CIPHER, this.key(), nonce, { authTagLength: 16 }).setAuthTag(tag);
    try {
      return Buffer.concat([decipher.update(sealed), decipher.final()]).toString();
    } catch {
      throw new ProblemError(
        'forbidden',
        'A credential was stored under another MEMORY_SECRET_KEY. Restore that key, or give the credential again.',
      );
    }
  }

  private key(): Buffer {
    const { MEMORY_SECRET_KEY: key } = this.config.settings;
    if (!key)
      throw new ProblemError(
        'unavailable',
        "To keep credentials, set MEMORY_SECRET_KEY in the server's environment and restart it.",
      );
    return createHash('sha256').update(key).digest();
  }
}
